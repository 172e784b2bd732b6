package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// walker goes through a script in the order in which it would run.
type walker struct {
	found Script
	text
	scope
	// part is the source of the simple command, or other statement, that is being read.
	part  string
	depth int
	// budget is how many more bytes may be analysed, counting nested scripts and brace expansions.
	budget int
	// reserve is the part of the budget that spendSpare does not use.
	reserve int
	// tokens is how many more tokens may be parsed or passed to a wrapped command. braceWords counts the words from
	// brace expansions.
	tokens, braceWords int

	variables variables
	functions functions
	loops     fileLoops
	shapes    shapes
	targets   []redirectTarget
	// visited holds every directory that the script may be in at some time.
	visited dirSet
	// dirMayChange is set if the directory may change at any time, because a function or a trap changes it.
	dirMayChange bool
	// physical is set if ".." may be resolved after following symbolic links, as with cd -P.
	physical bool
	// anyDoubt is the first doubt that arose in any scope.
	anyDoubt string
}

// text is one piece of source: the command itself, or a string in it that a shell runs.
type text struct {
	source string
	// posix is set if sh runs the text. That may be another shell than bash.
	posix bool
	// hasReturns is set if the text has carriage returns, which were replaced for the parser.
	hasReturns bool
	// defined holds the functions that the text has certainly defined so far.
	defined set
	// fileVariables are the variables of the enclosing loops over globs.
	fileVariables []string
}

// scope is the state that a subshell inherits. A subshell's changes to it are lost.
type scope struct {
	dirs dirSet
	// moves counts the changes of directory.
	moves int
	// doubt says why the following commands may not be the programs that they name.
	doubt string
	// substituted is set inside a command or process substitution.
	substituted bool
	// shaped are the variables whose value has a known shape here.
	shaped []shapedVariable
	// indirect is set inside a command that a runner starts.
	indirect bool
}

func newWalker(source string) *walker {
	reserve := 4*len(source) + 128<<10
	return &walker{
		scope: scope{dirs: startDir}, visited: startDir, part: source, budget: 2 * reserve, reserve: reserve, tokens: 2 * MaxTokens,
		shapes: shapes{off: true}, // only Analyze checks the assumptions behind shapes
	}
}

// finish applies the facts that depend on the whole script, and returns the result.
func (w *walker) finish() *Script {
	w.finishFunctions()
	w.finishVariables()
	w.finishWrites()
	if w.dirMayChange {
		w.forgetDirsBetween(position{}, w.position())
	}
	w.finishGit()
	w.finishSearchPath()
	return &w.found
}

// unknown reports the current part as one that cannot be analysed.
func (w *walker) unknown(reason string) {
	unknown := Unknown{Source: w.part, Reason: reason}
	if n := len(w.found.Unknowns); n == 0 || w.found.Unknowns[n-1] != unknown {
		w.found.Unknowns = append(w.found.Unknowns, unknown)
	}
}

// addDoubt puts all following commands in doubt.
func (w *walker) addDoubt(why string) {
	if w.doubt == "" {
		w.doubt = why
	}
	if w.anyDoubt == "" {
		w.anyDoubt = why
	}
}

// descend enters one more level of nesting, or reports that the limit is reached. After true, the caller must call
// ascend.
func (w *walker) descend() bool {
	if w.depth > MaxDepth {
		w.unknown(tooDeep)
		return false
	}
	w.depth++
	return true
}

func (w *walker) ascend() { w.depth-- }

// spend charges bytes to the budget, and reports whether the budget still holds.
func (w *walker) spend(bytes int) bool {
	w.budget -= bytes
	return w.budget >= 0
}

// spendSpare is spend for optional work that has a safe fallback. It leaves the reserve for the work that has none.
func (w *walker) spendSpare(bytes int) bool {
	if w.budget < w.reserve {
		return false
	}
	return w.spend(bytes)
}

// spendWords charges arguments that are analysed again to the limit on tokens, and reports whether the limit still
// holds.
func (w *walker) spendWords(n int) bool {
	w.tokens -= n
	if w.tokens < 0 {
		w.unknown(tooManyTokens)
	}
	return w.tokens >= 0
}

func (w *walker) sourceOf(node syntax.Node) string {
	return w.between(node.Pos(), node.End())
}

func (w *walker) between(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(w.source))
	return w.source[min(int(from.Offset()), end):end]
}

// script analyses source in the current scope.
func (w *walker) script(source string, posix bool) {
	if !w.spend(len(source)) {
		w.unknown(tooManyScripts)
		return
	}
	outer, part, shaped := w.text, w.part, w.shaped
	if w.depth > 0 {
		// Another shell may not inherit the variables.
		w.shaped = nil
	}
	w.text = text{source: source, posix: posix, hasReturns: strings.Contains(source, "\r")}
	w.part = source
	w.source = w.withinTokenLimit(source)
	for _, stmt := range w.parse() {
		w.dirs = w.stmt(stmt).either()
		w.noteDefinition(stmt)
	}
	w.text, w.part, w.shaped = outer, part, shaped
}

// subshell analyses statements whose changes to the scope are lost.
func (w *walker) subshell(stmts ...*syntax.Stmt) {
	outer := w.scope
	w.list(stmts)
	w.scope = outer
}

// position is a point in the walk, given as the counts of commands, redirect targets and directory changes so far.
type position struct{ commands, targets, moves int }

func (w *walker) position() position { return position{len(w.found.Commands), len(w.targets), w.moves} }

func (w *walker) addDoubtBetween(from, to position, why string) {
	for i := from.commands; i < to.commands; i++ {
		if c := &w.found.Commands[i]; !c.byShell || !c.Exempt || builtins[c.Name] == nil {
			c.addDoubt(why)
		}
	}
}

// forgetDirsBetween marks the directory as unknown for the commands and redirects between two positions.
func (w *walker) forgetDirsBetween(from, to position) {
	for i := from.targets; i < to.targets; i++ {
		w.targets[i].dirMayChange = true
	}
	for i := from.commands; i < to.commands; i++ {
		c := &w.found.Commands[i]
		c.dirs, c.inTmp, c.elsewhere = unknownDir, false, true
	}
}

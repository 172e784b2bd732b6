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
	// budget is how many more bytes may be read a second time, as nested scripts and brace expansions are.
	budget int
	// reserve is the part of the budget that spendSpare leaves alone.
	reserve int
	// tokens is how many more may be parsed or handed on, and braceWords how many words braces have made.
	tokens, braceWords int

	variables variables
	functions functions
	loops     fileLoops
	shapes    shapes
	targets   []target
	// visited holds every directory that the script may be in at some time.
	visited places
	// adrift says that the directory may change at any time, as it does in a function or a trap.
	adrift bool
	// physical says that ".." may be resolved past symbolic links.
	physical bool
	// anyDoubt is the first doubt that arose anywhere.
	anyDoubt string
}

// text is one piece of source: the command itself, or a string in it that a shell runs.
type text struct {
	source string
	// posix says that sh runs it, which may be another shell than bash.
	posix bool
	// hasReturns says that its carriage returns were hidden from the parser.
	hasReturns bool
	// defined holds the functions that it has defined for certain so far.
	defined set
	// fileVariables are those of the enclosing loops over patterns.
	fileVariables []string
}

// scope is the state that a subshell inherits and cannot hand back.
type scope struct {
	dirs places
	// moves counts the changes of directory.
	moves int
	// doubt says why commands are no longer certain to be what they name.
	doubt string
	// substituted says that this is inside a command or process substitution.
	substituted bool
	// shaped are the variables whose value has a known shape here.
	shaped []shapedVariable
	// indirect says that a runner starts this.
	indirect bool
}

func newWalker(source string) *walker {
	reserve := 4*len(source) + 128<<10
	return &walker{
		scope: scope{dirs: start}, visited: start, part: source, budget: 2 * reserve, reserve: reserve, tokens: 2 * MaxTokens,
		shapes: shapes{off: true}, // only Analyze checks what they assume
	}
}

// finish settles what depends on the whole script.
func (w *walker) finish() *Script {
	w.settleFunctions()
	w.settleVariables()
	w.settleWrites()
	if w.adrift {
		w.unmoorBetween(mark{}, w.mark())
	}
	w.settleGit()
	w.settleSearch()
	return &w.found
}

func (w *walker) unknown(reason string) {
	unknown := Unknown{Source: w.part, Reason: reason}
	if n := len(w.found.Unknowns); n == 0 || w.found.Unknowns[n-1] != unknown {
		w.found.Unknowns = append(w.found.Unknowns, unknown)
	}
}

// distrust ends the certainty of the commands that follow.
func (w *walker) distrust(why string) {
	if w.doubt == "" {
		w.doubt = why
	}
	if w.anyDoubt == "" {
		w.anyDoubt = why
	}
}

// descend goes one level down, if the limit allows. The caller then calls ascend.
func (w *walker) descend() bool {
	if w.depth > MaxDepth {
		w.unknown(tooDeep)
		return false
	}
	w.depth++
	return true
}

func (w *walker) ascend() { w.depth-- }

func (w *walker) spend(bytes int) bool {
	w.budget -= bytes
	return w.budget >= 0
}

// spendSpare is spend for work that has a safe substitute, and so must not starve the rest.
func (w *walker) spendSpare(bytes int) bool { return w.budget >= w.reserve && w.spend(bytes) }

// spendWords accounts for arguments that are read again.
func (w *walker) spendWords(n int) bool {
	if w.tokens -= n; w.tokens < 0 {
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

// script reads source in the current scope.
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
	w.source = w.admit(source)
	for _, stmt := range w.parse() {
		w.dirs = w.stmt(stmt).either()
		w.noteDefinition(stmt)
	}
	w.text, w.part, w.shaped = outer, part, shaped
}

// subshell reads statements whose changes to the scope are lost.
func (w *walker) subshell(stmts ...*syntax.Stmt) {
	outer := w.scope
	w.list(stmts)
	w.scope = outer
}

// mark is a point in the reading, from which a later discovery applies.
type mark struct{ commands, targets, moves int }

func (w *walker) mark() mark { return mark{len(w.found.Commands), len(w.targets), w.moves} }

func (w *walker) distrustBetween(from, to mark, why string) {
	for i := from.commands; i < to.commands; i++ {
		if c := &w.found.Commands[i]; !c.byShell || !c.Exempt || builtins[c.Name] == nil {
			c.distrust(why)
		}
	}
}

func (w *walker) unmoorBetween(from, to mark) {
	for i := from.targets; i < to.targets; i++ {
		w.targets[i].adrift = true
	}
	for i := from.commands; i < to.commands; i++ {
		c := &w.found.Commands[i]
		c.dirs, c.inScratch, c.elsewhere = anywhere, false, true
	}
}

package shell

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// runner describes a program or subcommand, such as `uv run`, that does work of its own and then runs a command.
// Unlike a wrapper, a runner needs a rule. Its options need not all be listed: an unlisted option is tried both with
// a value and without. Lists are separated by spaces.
type runner struct {
	programs, subcommand string
	// values are the options that take a value, and switches are the options that take none.
	values, switches string
	// scripts are the options whose value is a script for sh.
	scripts string
	// onlyScripts is set if the operands are not a command.
	onlyScripts bool
	// elsewhere is set if the command runs in another directory.
	elsewhere bool
	// packaged is set if the command is named as a package, perhaps with @VERSION.
	packaged bool
}

const (
	pythonValues = "-p -w -n -C -P --python --with --with-requirements --from --spec --extra --group --package " +
		"--project --directory --env-file --index --name --prefix --cwd"
	nodeValues = "-p -w --package --workspace --prefix --registry --filter"
	nodeCalls  = "-c --call --shell-mode"
)

var runners = indexRunners([]runner{
	{programs: "git", subcommand: "submodule foreach", switches: "-q --quiet --recursive", elsewhere: true},
	{programs: "git", subcommand: "bisect run", elsewhere: true},
	{programs: "git", subcommand: "rebase", scripts: "-x --exec", onlyScripts: true, elsewhere: true},
	{programs: "git", subcommand: "difftool", scripts: "-x --extcmd", onlyScripts: true, elsewhere: true},
	{programs: "git", subcommand: "filter-branch", onlyScripts: true, elsewhere: true, scripts: "--setup --env-filter " +
		"--tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter"},
	{programs: "uv poetry pipenv pdm hatch conda mamba micromamba", subcommand: "run", values: pythonValues,
		switches: "-m -q -v --frozen --locked --no-sync --no-project --all-extras --no-capture-output --live-stream"},
	{programs: "uv", subcommand: "tool run", values: pythonValues, packaged: true},
	{programs: "uvx", values: pythonValues, packaged: true},
	{programs: "pipx", subcommand: "run", values: pythonValues, packaged: true},
	{programs: "coverage", subcommand: "run", values: "--source --include --omit --rcfile --data-file", switches: "-m -a -p --branch"},
	{programs: "bundle bundler", subcommand: "exec", values: "--gemfile"},
	{programs: "bundle bundler", subcommand: "e", values: "--gemfile"},
	{programs: "bundle bundler", subcommand: "ex", values: "--gemfile"},
	{programs: "bundle bundler", subcommand: "exe", values: "--gemfile"},
	{programs: "cross-env"},
	{programs: "dotenv", values: "-e -f -v"},
	{programs: "dotenv dotenvx", subcommand: "run", values: "-e -f"},
	{programs: "corepack", packaged: true},
	{programs: "npx pnpx bunx", values: nodeValues, switches: "-y --yes --no-install", scripts: nodeCalls, packaged: true},
	{programs: "npm pnpm yarn", subcommand: "exec", values: nodeValues, switches: "-y --yes", scripts: nodeCalls, packaged: true},
	{programs: "npm", subcommand: "exe", values: nodeValues, switches: "-y --yes", scripts: nodeCalls, packaged: true},
	{programs: "npm bun", subcommand: "x", values: nodeValues, switches: "-y --yes", scripts: nodeCalls, packaged: true},
	{programs: "pnpm yarn", subcommand: "dlx", values: nodeValues, scripts: nodeCalls, packaged: true},
})

func indexRunners(table []runner) map[string][]runner {
	byProgram := map[string][]runner{}
	for _, r := range table {
		for name := range strings.FieldsSeq(r.programs) {
			byProgram[name] = append(byProgram[name], r)
		}
	}
	return byProgram
}

// runner analyses the command that a runner starts.
func (w *walker) runner(name string, args []program.Arg) {
	for _, r := range runners[name] {
		if r.subcommand == "" {
			w.launch(name, &r, args, r.elsewhere)
			continue
		}
		last := program.Arg{Text: r.subcommand[strings.LastIndexByte(r.subcommand, ' ')+1:]}
		for i, arg := range args {
			if arg != last {
				continue
			}
			if !w.spendWords(len(args)) {
				return
			}
			words := strings.Fields(r.subcommand)
			match := program.HasSubcommand(name, args[:i+1], words)
			if match != program.No {
				// A global option may name another directory.
				w.launch(name, &r, args[i+1:], r.elsewhere || i >= len(words))
			}
			if match == program.Yes {
				break
			}
		}
	}
}

// launch analyses the arguments that follow a runner's subcommand.
func (w *walker) launch(name string, r *runner, args []program.Arg, elsewhere bool) {
	mayBeValue := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg.Text, "-") {
			if r.onlyScripts {
				continue
			}
			w.indirectly(elsewhere || i > 0, func() { w.runWords(r.command(name, args[i:])) })
			if !mayBeValue {
				return
			}
			mayBeValue = false
			continue
		}
		option, _, attached := strings.Cut(arg.Text, "=")
		script, isScript := r.script(arg)
		mayBeValue = false
		switch {
		case isScript:
			if script == (program.Arg{}) && i+1 < len(args) {
				script = args[i+1]
			}
			w.indirectly(true, func() { w.runString(script, true) })
		case attached || option == "--" || inList(r.switches, option):
		case inList(r.values, option) && i+1 < len(args) && !args[i+1].Splits:
			i++
		default:
			mayBeValue = true
		}
	}
}

func inList(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// script reports whether an option may be one of r.scripts, and returns the value that is attached to it.
func (r *runner) script(arg program.Arg) (program.Arg, bool) {
	name, value, _ := strings.Cut(arg.Text, "=")
	long := strings.HasPrefix(name, "--")
	for option := range strings.FieldsSeq(r.scripts) {
		if long && name != "--" && strings.HasPrefix(option, name) {
			arg.Text = value
			return arg, true
		}
		if at := strings.IndexByte(name, option[1]); !long && len(option) == len("-x") && at > 0 {
			arg.Text = strings.TrimPrefix(arg.Text[at+1:], "=")
			return arg, true
		}
	}
	return arg, false
}

// command returns the command that the runner runs. args start at the command's name.
func (r *runner) command(name string, args []program.Arg) []program.Arg {
	if !r.packaged {
		return args
	}
	args = slices.Clone(args)
	if at := strings.LastIndexByte(args[0].Text, '@'); at > 0 && !strings.Contains(args[0].Text, " ") && !args[0].Splits {
		args[0] = program.Arg{Text: args[0].Text[:at]}
	}
	// npm takes the first "--" for itself, wherever it stands.
	if at := slices.Index(args, program.Arg{Text: "--"}); name == "npm" && at > 0 {
		args = slices.Delete(args, at, at+1)
	}
	return args
}

// runWords analyses a command. If its first word contains shell syntax, the runner passes that word to sh.
func (w *walker) runWords(args []program.Arg) {
	script := args[0]
	if !strings.ContainsAny(script.Text, " \t\n|&;<>()$`\\\"'=") {
		w.run(args, byProgram)
		return
	}
	if !script.Computed {
		script.Text += quoteAll(args[1:])
	}
	if w.spendWords(len(args)) {
		w.runString(script, true)
	}
}

// quoteAll quotes arguments for sh, each after a space. The first computed argument and all that follow become "$@".
func quoteAll(args []program.Arg) string {
	var b strings.Builder
	for _, arg := range args {
		if arg.Computed {
			return b.String() + ` "$@"`
		}
		b.WriteString(" '" + strings.ReplaceAll(arg.Text, "'", `'\''`) + "'")
	}
	return b.String()
}

// indirectly calls read in the scope of a command that a runner starts.
func (w *walker) indirectly(elsewhere bool, read func()) {
	if w.tokens < 0 {
		return
	}
	if !w.descend() {
		return
	}
	defer w.ascend()
	outer := w.scope
	w.indirect, w.substituted = true, false
	if elsewhere {
		w.dirs = unknownDir
	}
	read()
	w.scope = outer
}

// fd analyses the commands that fd runs for the files that it finds.
func (w *walker) fd(args []program.Arg) {
	exec := runner{scripts: "-x -X --exec --exec-batch"}
	for i := 0; i < len(args) && args[i] != (program.Arg{Text: "--"}); i++ {
		if !strings.HasPrefix(args[i].Text, "-") || endsInFdValue(args[i].Text) {
			continue
		}
		attached, found := exec.script(args[i])
		if !found {
			continue
		}
		var command []program.Arg
		if attached != (program.Arg{}) {
			command = append(command, attached)
		}
		for ; len(command) == 0 || attached == (program.Arg{}); i++ {
			if i+1 == len(args) || args[i+1] == (program.Arg{Text: ";"}) {
				break
			}
			command = append(command, withPlaceholder(args[i+1], fdMarker(args[i+1].Text), true))
		}
		if len(command) > 0 {
			// Without a placeholder, the names come last.
			command = append(command, program.Arg{Computed: true, Splits: true, Glob: true})
			w.indirectly(true, func() { w.run(command, byProgram) })
		}
	}
}

// endsInFdValue reports whether the x in a cluster of letters belongs to a value, as in -tx and -etxt.
func endsInFdValue(option string) bool {
	at := strings.IndexAny(option, "xX")
	return at > 0 && option[1] != '-' && strings.ContainsAny(option[:at], "etdEScjo")
}

// fdMarker returns how the placeholders in word begin: {}, {.} and {/}, {//} or {/.}.
func fdMarker(word string) string {
	for _, marker := range []string{"{.}", "{/"} {
		if before, _, found := strings.Cut(word, marker); found && !strings.Contains(before, "{}") {
			return marker
		}
	}
	return "{}"
}

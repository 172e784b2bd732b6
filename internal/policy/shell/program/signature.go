package program

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// interpreters run whatever code or program their arguments or their input give them.
const interpreters = "sh bash rbash dash ash zsh ksh mksh oksh yash posh hush fish csh tcsh rc nu elvish xonsh pwsh powershell " +
	"python pythonw pypy ipython bpython jython micropython jupyter pdb coverage perl raku ruby jruby irb pry erb php lua luajit " +
	"node nodejs js qjs deno bun ts-node tsx zx Rscript R julia octave tclsh wish expect guile racket sbcl clisp clojure clj " +
	"java jshell jrunscript groovy scala kotlin swift ghci runghc runhaskell ocaml erl escript elixir iex dart tcc yaegi " +
	"gdb lldb dlv valgrind perf m4 dc sqlite psql mysql mongosh redis-cli ed ex vi vim nvim nano emacs " +
	"npx pnpx bunx uvx pipx corepack ssh mosh nc ncat netcat socat tmux screen at batch crontab entr ansible ld-linux ld.so"

// launchSubcommands are the subcommands that, by convention, run the command that follows them.
const launchSubcommands = "run exec x dlx eval shell console repl runner script debug attach foreach explore"

// runTakesTask are the programs whose `run` subcommand takes a task of the project or a check, and not an arbitrary
// command.
const runTakesTask = "npm pnpm yarn gh glab golangci-lint pre-commit"

// launchers are the other subcommands that run what they are given.
var launchers = []string{"go tool", "npm init", "npm create", "pnpm create", "yarn create", "rails r", "rails c", "gh alias", "gh extension",
	"git filter-branch", "git difftool", "git mergetool", "git hook", "git for-each-repo"}

// unlistedSubcommands are the known programs whose subcommands the tables do not list.
const unlistedSubcommands = "gh glab kubectl oc helm terraform tofu aws gcloud gsutil az rclone skopeo crane twine " +
	"bazel meson dotnet mix bundle composer django-admin pre-commit cryptsetup"

// takesGoals reports whether each operand of the program is a task to run.
func takesGoals(name string) bool {
	s := spellings[name]
	return s != nil && s.goals != nil && !s.goals.namespaced
}

// nestedSubcommands are the subcommands that have subcommands of their own, which the tables do not list.
const nestedSubcommands = "run run-script mod compose container buildx lfs subtree svn reflog bundle maintenance sparse-checkout rerere"

// otherCodeOptions lists the options that make a program run other code than the project's. It leaves out the options to
// which the tables give the script effect.
var otherCodeOptions = map[string]string{
	"make gmake":    "-f -E --file --makefile --eval",
	"ninja":         "-f -t",
	"just":          "-f -c --justfile --command --shell --set",
	"task":          "-t --taskfile",
	"rake":          "-e -E -p -f -r --execute --execute-continue --execute-print --rakefile --require",
	"gradle":        "-I -b --init-script --build-file",
	"mvn ant":       "-f --file",
	"cmake":         "-E -P -C",
	"go":            "-exec --exec -toolexec --toolexec -vettool --vettool",
	"cargo":         "--config",
	"npm pnpm yarn": "--script-shell --node-options --userconfig",
	"apt apt-get":   "-o -c --option --config-file",
	"scp sftp":      "-o -S -F -D",
	"zip":           "-T --unzip-command",
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_:-]*$`)
	// version matches what follows the name in python3.11-dbg, lua5.4 and php-cgi.
	version = regexp.MustCompile(`([0-9].*|[-.]([0-9x].*|cgi|cli|static|dbg|exe|aarch64.*))$`)
)

func isInterpreter(name string) bool {
	return listed(interpreters, name) || listed(interpreters, version.ReplaceAllString(name, ""))
}

// Subcommands returns the operands that select what a program does, at all levels. For an unknown program these are
// the leading operands that look like words. ok is false if the operands do not determine what runs: one is
// computed, or the program runs code that its arguments choose.
func Subcommands(name string, args []Arg) (words []string, ok bool) {
	if IsBuildWrapper(name) {
		name = strings.TrimSuffix(name, "w")
	}
	r := lookup(name)
	if isInterpreter(name) || runsOtherCode(name, args) {
		return nil, false
	}
	leaf := r
	switch {
	case r == unknownProgram && takesGoals(name): // the tables do not say which of its options run other code
		return nil, false
	case r == unknownProgram:
		words, ok = r.leadingWords(args, 0)
		ok = ok && !namesInterpreter(args)
	case listed(unlistedSubcommands, name):
		words, ok = r.leadingWords(args, 1)
	case takesGoals(name):
		words, ok = spellings[name].goalWords(args)
	default:
		words, leaf, ok = r.listedWords(args)
	}
	if !ok || launches(name, words) {
		return nil, false
	}
	if name == "git" && leaf == r && len(words) > 0 { // it may be an alias for a shell command
		return nil, false
	}
	// A test runner always runs the project's code. sed runs code only if its arguments say so.
	alwaysRunsCode := leaf.use.Possible&Script != 0 && name != "git" && name != "rename"
	if !alwaysRunsCode && Describe(name, args).Possible&Script != 0 {
		return nil, false
	}
	return append(words, subcommandFlags(name, args)...), true
}

// goalWords returns the goals of a command, unless one is computed or a variable is set: make CC=other.
func (s *spelling) goalWords(args []Arg) (words []string, ok bool) {
	operands, ok := s.reader.leadingWords(args, len(args))
	ok = ok && !slices.ContainsFunc(operands, isAssignment)
	if s.goals.passesRest { // a task pastes the rest into a script
		return operands, ok
	}
	for _, g := range s.readGoals(args) {
		words, ok = append(words, g.Text), ok && !g.Computed
	}
	return words, ok
}

// subcommandFlags returns the flags with which a command may do the work of another subcommand, as
// terraform apply -destroy does.
func subcommandFlags(name string, args []Arg) (flags []string) {
	q := Requests(name, args)[0]
	if q.spelling == nil {
		return nil
	}
	for _, others := range q.spelling.includes {
		for _, phrase := range phrases(others) {
			flag := phrase[len(phrase)-1]
			if strings.HasPrefix(flag, "-") && slices.ContainsFunc(q.spelling.forms(phrase), q.holds) {
				flags = append(flags, flag)
			}
		}
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// listedWords follows the subcommands in the tables, and returns the row at which it ends.
func (r *row) listedWords(args []Arg) (words []string, leaf *row, ok bool) {
	for r.subs != nil {
		globals, rest, sure := r.splitAtSubcommand(args)
		if r.ordered && len(globals) > 0 { // git stash -m text
			break
		}
		if !sure || r.added(r.read(globals)).Possible&Script != 0 {
			return nil, nil, false
		}
		if len(rest) == 0 {
			break
		}
		word := rest[0].Text
		words, args = append(words, word), rest[1:]
		sub := r.subByName[word]
		if sub == nil && len(words) == 1 { // docker volume rm, or yarn with the name of any program
			more, ok := r.leadingWords(args, 0)
			return append(words, more...), r, ok && !namesInterpreter(rest)
		}
		if sub == nil {
			break
		}
		r = sub
		if listed(nestedSubcommands, word) {
			more, ok := r.leadingWords(args, 1)
			return append(words, more...), r, ok
		}
	}
	return words, r, r.added(r.read(args)).Possible&Script == 0
}

// leadingWords returns the operands up to the first that is not a plain word, but at least the given number. A
// possible value of an option is included if it is a plain word, and skipped otherwise.
func (r *row) leadingWords(args []Arg, least int) (words []string, ok bool) {
	value, certain := No, 0
	for _, a := range args {
		isValue := value
		value = No
		switch {
		case a.Splits && !a.Glob:
			return nil, false
		case isValue == Yes && !a.Splits:
		case a.is("--") && certain >= least && len(words) > 0:
			return words, true
		case isOption(a):
			value = r.valueFollows(a)
		case a.Computed && (certain < least || a.Text == "" || plainWord.MatchString(a.Text)):
			return nil, false
		case certain < least || plainWord.MatchString(a.Text):
			words = append(words, a.Text)
			if isValue == No {
				certain++
			}
		case isValue == No:
			return words, true
		}
	}
	return words, true
}

func namesInterpreter(args []Arg) bool {
	return slices.ContainsFunc(args, func(a Arg) bool { return isInterpreter(path.Base(a.Text)) })
}

func launches(name string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		if word == "run" && listed(runTakesTask, name) || takesGoals(name) && word != "eval" {
			return false
		}
		return listed(launchSubcommands, word) || slices.Contains(launchers, name+" "+word)
	})
}

func runsOtherCode(name string, args []Arg) bool {
	r := lookup(name)
	if takesGoals(name) {
		r = spellings[name].reader // it knows that the f in -Dsurefire is no option
	}
	for names, options := range otherCodeOptions {
		if listed(names, name) && r.read(args).has(options) != No {
			return true
		}
	}
	return false
}

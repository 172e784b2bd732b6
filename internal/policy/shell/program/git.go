package program

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

func describeGit(args []Arg) Use {
	r := lookup("git")
	use := r.describeSubcommand(args)
	globals, rest, sure := r.splitAtSubcommand(args)
	if len(riskySettings(r, globals)) == 0 {
		return use
	}
	use = use.and(may(Script))
	switch {
	case len(rest) == 0:
	case !sure || r.subByName[rest[0].Text] == nil: // it may be an alias for anything
		use = use.and(r.anySubcommand([]Arg{{Computed: true}}))
	case rest[0].is("push"): // remote.NAME.push and remote.NAME.mirror can force
		use = use.and(may(ForcePush))
	}
	return use
}

// reconfiguredGit corrects m, the match of a subcommand, for global options that can make git run something else.
func reconfiguredGit(r *row, args []Arg, word string, m Match) Match {
	globals, rest, _ := r.splitAtSubcommand(args)
	settings := riskySettings(r, globals)
	if len(settings) == 0 || len(rest) == 0 {
		return m
	}
	if r.subByName[rest[0].Text] == nil {
		return Maybe
	}
	word, _, _ = strings.Cut(word, "*")
	for _, s := range settings {
		if strings.Contains(s.Text, " "+word) { // core.pager='git push'
			return Maybe
		}
	}
	return min(m, Maybe)
}

// riskySettings are the values of global options that may name a program or define an alias.
func riskySettings(r *row, globals []Arg) []Arg {
	var risky []Arg
	for _, o := range r.read(globals).options {
		if o.name == "--exec-path" || (o.name == "-c" || o.name == "--config-env") && !harmlessSetting(o.value) {
			risky = append(risky, o.value)
		}
	}
	return risky
}

func harmlessSetting(a Arg) bool {
	key, value, assigns := strings.Cut(a.Text, "=")
	if a.Computed && !assigns {
		return false
	}
	key = strings.ToLower(key)
	section, _, _ := strings.Cut(key, ".")
	if key == "core.pager" || section == "pager" || key == "core.editor" {
		return !a.Computed && (value == "" || listed("cat less true false", value))
	}
	return listed("color advice user author committer column status log grep i18n", section) ||
		listed("core.quotepath core.abbrev core.autocrlf core.filemode core.whitespace safe.directory commit.gpgsign "+
			"init.defaultbranch diff.renames diff.noprefix diff.algorithm diff.context pull.rebase pull.ff gc.auto", key)
}

// listsRefs judges git branch and git tag, which list unless they are given a name or another option.
func listsRefs(own string) func(parsedArgs) Use {
	const filters = "-l --list --contains --no-contains --merged --no-merged --points-at"
	listing := own + " " + filters + " --sort --format --color --no-color --column --no-column --ignore-case --omit-empty"
	return func(c parsedArgs) Use {
		lists := c.only(listing) && (len(c.operands) == 0 || c.given(filters) == Yes)
		return writes.when(yesIf(!lists))
	}
}

func gitConfig(c parsedArgs) Use {
	const getters = "-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool"
	const modifiers = " -f -t -z --file --blob --type --default --global --system --local --worktree --null --name-only " +
		"--show-origin --show-scope --includes --no-includes --bool --int --path"
	switch {
	case !c.only(getters + modifiers):
		return writes
	case c.given(getters) == Yes, len(c.operands) == 0:
		return reads
	}
	first := c.operands[0]
	gets := first.is("get") || first.is("list") || c.moreThan(1) == No && strings.Contains(first.Text, ".")
	return writes.when(yesIf(!gets))
}

func gitReflog(c parsedArgs) Use {
	for _, a := range c.operands {
		if a.Computed || listed("expire delete drop write", a.Text) {
			return writes
		}
	}
	return reads
}

func gitRemove(c parsedArgs) Use {
	removes := c.hasUncancelled("--cached").not()
	return does(Delete).and(does(Discard).when(c.has("-f --force"))).when(removes).and(writes)
}

func gitRestore(c parsedArgs) Use {
	worktree := max(c.hasUncancelled("-S --staged").not(), c.has("-W --worktree"))
	return does(Discard).when(worktree).and(writes)
}

func gitPush(c parsedArgs) Use {
	use := does(Network)
	for _, a := range c.operands {
		use = use.and(does(ForcePush).when(a.startsWith("+")))
	}
	return use
}

// gitCheckout judges git checkout, which discards changes when it is given paths. A single name may be a path or a
// branch.
func gitCheckout(c parsedArgs) Use {
	switch {
	case c.paths > 0:
		return does(Discard)
	case len(c.operands) > 0 && c.has("-B") != No:
		return may(Discard) // it moves the branch, if there is one
	case len(c.operands) == 0, c.given("-b -B -t --orphan --track --detach") == Yes:
		return writes
	case len(c.operands) > 1, c.operands[0].Glob, strings.HasPrefix(c.operands[0].Text, "."):
		return does(Discard)
	case branchName(c.operands[0]):
		return writes
	}
	return may(Discard)
}

// gitSwitch judges git switch, whose -C resets an existing branch to the given start point.
func gitSwitch(c parsedArgs) Use {
	if len(c.operands) > 0 && c.has("-C --force-create") != No {
		return may(Discard)
	}
	return writes
}

// branchName reports whether a follows the naming conventions of branches, tags and commits, and not those of files.
func branchName(a Arg) bool {
	name := a.Text
	if ext := path.Ext(name); a.Computed || strings.HasSuffix(name, "/") || len(ext) > 1 && isLetter(ext[1]) {
		return false
	}
	first := name[:span(name, isLetter)]
	return name == "-" || strings.ContainsAny(name, "~^") && name[0] != ':' ||
		len(name) >= 7 && strings.Trim(name, "0123456789abcdef") == "" ||
		strings.Contains(name, ".") && strings.Trim(name, "v0123456789.") == "" ||
		listed("main master trunk develop dev staging HEAD origin upstream feature feat fix bugfix hotfix release topic", first)
}

// GitDirectories returns the values of git's -C options in order. named is set if --git-dir or --bare selects the
// repository.
func GitDirectories(args []Arg) (changes []Arg, named bool) {
	r := lookup("git")
	globals, _, _ := r.splitAtSubcommand(args)
	for _, o := range r.read(globals).options {
		if o.name == "-C" {
			changes = append(changes, o.value)
		}
		named = named || o.name == "--bare" || o.name == "--git-dir" && !o.value.is(".git")
	}
	return changes, named
}

// GitReconfigures reports whether git may write a hook, or a setting that names a program.
func GitReconfigures(args []Arg) bool {
	_, rest, _ := lookup("git").splitAtSubcommand(args)
	if len(rest) > 0 && rest[0].is("config") {
		plain := slices.DeleteFunc(slices.Clone(rest[1:]), func(a Arg) bool { return !a.Computed && listed("set --global --local --add --unset", a.Text) })
		return !describeGit(args).ReadOnly && (len(plain) == 0 || plain[0].Computed || isOption(plain[0]) || !workspace.InertGitSetting(plain[0].Text))
	}
	if len(rest) > 0 && listed("init clone", rest[0].Text) {
		return slices.ContainsFunc(rest, func(a Arg) bool {
			return a.Computed || strings.HasPrefix(a.Text, "--te") || strings.HasPrefix(a.Text, "-c") || strings.HasPrefix(a.Text, "--co")
		})
	}
	// git mv and git apply refuse a path in .git, but --output does not.
	return len(rest) > 0 && !listed("mv apply", rest[0].Text) && describeGit(args).Certain&Overwrite != 0
}

// GitChecksOut reports whether git may put files into the work tree that its arguments do not name. Such files may
// be links.
func GitChecksOut(args []Arg) bool {
	_, rest, sure := lookup("git").splitAtSubcommand(args)
	switch {
	case describeGit(args).ReadOnly:
		return false
	case !sure || len(rest) == 0:
		return true
	case len(rest) == 3 && !rest[2].Splits && (rest[0].is("switch") && rest[1].is("-c") || rest[0].is("checkout") && rest[1].is("-b")):
		return false // a new branch at HEAD
	}
	return !listed("add commit rm clean init config branch tag remote fetch push log show diff", rest[0].Text)
}

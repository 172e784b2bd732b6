package gitpush

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

var (
	// globalsWithValue are git's own options that take the next word.
	globalsWithValue = strings.Fields("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
	// plainOptions change neither the remote nor the commits.
	plainOptions = strings.Fields(`-u --set-upstream -f --force --force-with-lease --force-if-includes -q --quiet -v --verbose
		-n --dry-run --no-verify --atomic --porcelain --progress`)
	// selectingOptions choose the refs, and leave the remote as it is.
	selectingOptions = strings.Fields("--all --branches --mirror --tags --follow-tags --prune -d --delete")
)

// push is a git push, as far as its text tells.
type push struct {
	// unknown, if set, says why nothing can be told about the push.
	unknown string
	// directories are the options -C that lead from the workspace to the repository.
	directories []string
	// remote is empty if git's settings choose it.
	remote   string
	refspecs []string
	// selector is an option that chooses the refs, if there is one.
	selector string
}

// parse reads a command, and reports whether it is a git push.
func parse(c *shell.Command) (p push, isPush bool) {
	at := subcommandIndex(c.Args)
	if c.Name != "git" || at >= len(c.Args) || c.Args[at].Text != "push" {
		return push{}, false
	}
	dir, known := c.Directory()
	switch {
	case c.Doubt != "":
		return push{unknown: c.Doubt}, true
	case slices.ContainsFunc(c.Args, func(a program.Arg) bool { return a.Computed }):
		return push{unknown: "an argument is computed when it runs"}, true
	case !strings.HasPrefix(c.Source, "git "):
		return push{unknown: "a variable or another program stands before git"}, true
	case !known:
		return push{unknown: "its directory is not certain"}, true
	}
	p.directories = []string{"-C", dir}
	for i := 0; i < at; i += 2 {
		if c.Args[i].Text != "-C" {
			return push{unknown: "it gives git an option of its own"}, true
		}
		p.directories = append(p.directories, "-C", c.Args[i+1].Text)
	}
	p.readArguments(c.Args[at+1:])
	return p, true
}

func subcommandIndex(args []program.Arg) (i int) {
	for ; i < len(args) && strings.HasPrefix(args[i].Text, "-"); i++ {
		if slices.Contains(globalsWithValue, args[i].Text) {
			i++
		}
	}
	return i
}

func (p *push) readArguments(args []program.Arg) {
	for _, arg := range args {
		switch name, _, _ := strings.Cut(arg.Text, "="); {
		case slices.Contains(plainOptions, name):
		case slices.Contains(selectingOptions, name):
			p.selector = name
		case strings.HasPrefix(name, "-"):
			p.unknown = "it has the option " + name
		case arg.Text == "":
			p.unknown = "an argument is empty"
		case p.remote == "":
			p.remote = arg.Text
		default:
			p.refspecs = append(p.refspecs, arg.Text)
		}
	}
}

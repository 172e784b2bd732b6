package shell

import (
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/shell/program"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Git executes what its configuration and hooks say. The sandbox undoes a change to those when a call ends,
// and only in the workspace and the home. So git is certain only if it runs there, beside nothing that could make one.

const (
	gitElsewhere = "it may use a repository outside the workspace, whose configuration can run any program"
	gitRewritten = "another part of the command may change what git executes; run git in a call of its own"
)

// unguardedDirs are, or lead to, the places outside the workspace that a process can write.
var unguardedDirs = []string{scratch, "/dev", "/home", "/scratch", "/gatehouse", "/proc"}

// leavesWorkspace reports whether git, with these arguments, may use a repository that any call could have written.
func (w *walker) leavesWorkspace(args []program.Arg) bool {
	changes, named := program.GitDirectories(args)
	return named || slices.ContainsFunc(w.dirs, func(dir string) bool {
		for _, to := range changes {
			switch {
			case to.Computed || len(to.Text) > maxPath || len(dir) > maxPath || to.Text != "" && to.Text[0] == '~':
				dir = ""
			case path.IsAbs(to.Text):
				dir = path.Clean(to.Text)
			case dir != "":
				dir = path.Join(dir, to.Text)
			}
		}
		if !path.IsAbs(dir) {
			return !workspace.Within(dir, workTree)
		}
		return slices.ContainsFunc(unguardedDirs, func(top string) bool { return workspace.Within(dir, top) })
	})
}

func entersWorkTree(source string) bool {
	return source == `cd "$(git rev-parse --show-toplevel)"` || source == `cd $(git rev-parse --show-toplevel)`
}

func (w *walker) settleGit() {
	commands := w.found.Commands
	isGit := func(c Command) bool { return c.Name == "git" }
	if !slices.ContainsFunc(commands, isGit) {
		return
	}
	writers := 0
	for i := range commands {
		if commands[i].mayRewriteGit() {
			writers++
		}
	}
	if slices.ContainsFunc(w.found.Writes, func(write Write) bool { return write.Path == "" }) {
		writers++
	}
	free := w.firstFreeWrite()
	for i := range commands {
		switch c := &commands[i]; {
		case !isGit(*c):
		case c.elsewhere:
			c.distrust(gitElsewhere)
		case writers > 1, writers == 1 && !c.mayRewriteGit(), free.commands < c.exposed.commands, free.targets < c.exposed.targets:
			c.distrust(gitRewritten)
		}
	}
}

// mayRewriteGit goes by the program, as links keep its operands from telling where it writes. A script
// does not count: whoever may run one has no need of git to run a program.
func (c *Command) mayRewriteGit() bool {
	switch c.Name {
	case "git":
		return program.GitReconfigures(c.Args)
	case "go", "gofmt": // they overwrite only what parses as Go
		return false
	case "ln":
		return true
	}
	return c.Use().Possible&program.Overwrite != 0
}

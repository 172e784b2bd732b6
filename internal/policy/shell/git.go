package shell

import (
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// Git executes what its configuration and hooks say. The sandbox undoes a change to those when a call ends,
// and only in the workspace and the home. So git is certain only if it runs there, beside nothing that could make one.
// Where that depends on what a path leads to, the sandbox looks before the command starts.

const (
	gitElsewhere = "it may use a repository outside the workspace, whose configuration can run any program"
	gitNamed     = "--git-dir or --bare may select a repository that any call could write, whose configuration can run any program"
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
	var gits []*Command
	var lastStart mark
	for i := range w.found.Commands {
		if c := &w.found.Commands[i]; c.Name == "git" {
			gits = append(gits, c)
			lastStart = mark{commands: max(lastStart.commands, c.exposed.commands), targets: max(lastStart.targets, c.exposed.targets)}
		}
	}
	if len(gits) == 0 {
		return
	}
	beside := w.writesBeside(gits, lastStart)
	for _, c := range gits {
		switch _, named := program.GitDirectories(c.Args); {
		case named:
			c.distrust(gitNamed)
		case c.elsewhere:
			c.distrust(gitElsewhere)
		case beside.unbounded:
			c.distrust(gitRewritten)
		}
	}
	if !beside.unbounded {
		w.found.BesideGit = beside.paths
	}
}

// writesBeside returns what the script writes that may matter to its git commands, which have all started by lastStart.
func (w *walker) writesBeside(gits []*Command, lastStart mark) besideGit {
	b := besideGit{unbounded: slices.ContainsFunc(w.found.Writes, func(write Write) bool { return write.Path == "" })}
	checksOut := false
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		if c.Name != "git" {
			b.command(c, i < lastStart.commands)
			continue
		}
		if len(gits) > 1 || i < lastStart.commands && c.writesFreely() { // git reads its configuration before it writes
			b.command(c, i < lastStart.commands)
		}
		if i >= lastStart.commands { // no git starts after this one
			continue
		}
		if moved, known := program.Written(c.Name, c.Args); known {
			b.addAll(moved, c.dirs)
		} else {
			checksOut = checksOut || program.GitChecksOut(c.Args)
		}
	}
	for _, t := range w.targets[:min(len(w.targets), lastStart.targets)] {
		if t.adrift || w.adrift {
			t.dirs = anywhere
		}
		b.redirect(t)
	}
	// A link that git checks out is not yet there when the paths are looked at.
	b.unbounded = b.unbounded || checksOut && b.followsLinks
	return b
}

// DoubtingGit returns the script as it is if a path of BesideGit leads to a file of git's.
func (s *Script) DoubtingGit() *Script {
	doubted := *s
	doubted.Commands = slices.Clone(s.Commands)
	for i := range doubted.Commands {
		if c := &doubted.Commands[i]; c.Name == "git" {
			c.distrust(gitRewritten)
		}
	}
	return &doubted
}

// mayRewriteGit reports whether a command overwrites files, or changes git's configuration.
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

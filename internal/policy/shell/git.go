package shell

import (
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// Git executes whatever its configuration and hooks say. The sandbox reverts changes to them when a call ends, but
// only in the workspace and the home directory. A git command is therefore certain only if it runs there, and no
// other part of the script can make such a change first. Where that depends on a symbolic link, the sandbox checks
// Script.WrittenWithGit before the command starts.

const (
	gitElsewhere = "it may use a repository outside the workspace, whose configuration can run any program"
	gitNamed     = "--git-dir or --bare may select a repository that any call could write, whose configuration can run any program"
	gitRewritten = "another part of the command may change what git executes; run git in a call of its own"
)

// unguardedDirs are the directories outside the workspace that a process can write, or that link to such
// directories.
var unguardedDirs = []string{tmpDir, "/dev", "/home", "/scratch", "/gatehouse", "/proc"}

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

func (w *walker) finishGit() {
	var gits []*Command
	var lastStart position
	for i := range w.found.Commands {
		if c := &w.found.Commands[i]; c.Name == "git" {
			gits = append(gits, c)
			lastStart = position{commands: max(lastStart.commands, c.startsBy.commands), targets: max(lastStart.targets, c.startsBy.targets)}
		}
	}
	if len(gits) == 0 {
		return
	}
	beside := w.writesBeside(gits, lastStart)
	for _, c := range gits {
		switch _, named := program.GitDirectories(c.Args); {
		case named:
			c.addDoubt(gitNamed)
		case c.elsewhere:
			c.addDoubt(gitElsewhere)
		case beside.unbounded:
			c.addDoubt(gitRewritten)
		}
	}
	if !beside.unbounded {
		w.found.WrittenWithGit = beside.paths
	}
}

// writesBeside returns the writes that may affect the script's git commands, all of which have started by lastStart.
func (w *walker) writesBeside(gits []*Command, lastStart position) gitWrites {
	b := gitWrites{unbounded: slices.ContainsFunc(w.found.Writes, func(write Write) bool { return write.Path == "" })}
	checksOut := false
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		if c.Name != "git" {
			b.command(c, i < lastStart.commands)
			continue
		}
		if len(gits) > 1 || i < lastStart.commands && c.writesOnlyTmp() { // git reads its configuration before it writes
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
		if t.dirMayChange || w.dirMayChange {
			t.dirs = unknownDir
		}
		b.redirect(t)
	}
	// A link that git checks out does not exist yet when the sandbox checks the paths.
	b.unbounded = b.unbounded || checksOut && b.followsLinks
	return b
}

// WithUncertainGit returns a copy of the script in which every git command is uncertain. That is how the script must be
// judged if a path in WrittenWithGit resolves to git's configuration or hooks.
func (s *Script) WithUncertainGit() *Script {
	doubted := *s
	doubted.Commands = slices.Clone(s.Commands)
	for i := range doubted.Commands {
		if c := &doubted.Commands[i]; c.Name == "git" {
			c.addDoubt(gitRewritten)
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

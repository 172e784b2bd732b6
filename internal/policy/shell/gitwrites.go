package shell

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// gitWrites collects the paths that a script writes while a git command may still start.
type gitWrites struct {
	paths []workspace.Written
	// unbounded is set if the script may write git's configuration or hooks, even in a workspace without links.
	unbounded bool
	// followsLinks is set if the script writes arbitrary content to a path that could be a link.
	followsLinks bool
}

// command adds the paths that a command writes. A write to /tmp counts only if early is set, which means that git
// may start later.
func (b *gitWrites) command(c *Command, early bool) {
	overwrites := c.mayRewriteGit()
	if overwrites || early && c.writesOnlyTmp() {
		paths, known := program.Written(c.Name, c.Args)
		b.unbounded = b.unbounded || !known
		b.followsLinks = b.followsLinks || overwrites
		b.addAll(paths, c.dirs)
		return
	}
	// Scripts are skipped: a policy that allows a script already allows any program, with or without git.
	use := c.Use()
	if c.Name == "git" || c.Exempt || c.Indirect || builtins[c.Name] != nil || use.ReadOnly || use.Certain&program.Script != 0 {
		return
	}
	for _, arg := range c.OwnArgs() {
		b.argument(c, arg)
	}
}

// contentless are the programs that cannot put arbitrary content into a file. gofmt overwrites only files that parse
// as Go.
var contentless = strings.Fields("mkdir touch rm rmdir unlink chmod gofmt")

// argument adds the paths that an argument may name, for a program that is not known to overwrite files.
func (b *gitWrites) argument(c *Command, arg program.Arg) {
	names := []string{arg.Text}
	if _, value, found := strings.Cut(arg.Text, "="); found {
		names = append(names, value)
	} else if len(arg.Text) > 2 && arg.Text[0] == '-' && arg.Text[1] != '-' {
		names = append(names, arg.Text[2:])
	}
	for _, name := range names {
		switch {
		case slices.Contains(contentless, c.Name):
			b.unbounded = b.unbounded || workspace.InGitDir(name)
		case arg.Computed:
			b.unbounded = true
		case !path.IsAbs(name) || hasDotDot(name) || isWritable(path.Clean(name)):
			b.add(workspace.Written{Path: name}, c.dirs)
		}
	}
}

func isWritable(name string) bool {
	return workspace.Within(name, workspace.Root) ||
		slices.ContainsFunc(unguardedDirs, func(top string) bool { return workspace.Within(name, top) })
}

func (b *gitWrites) redirect(t redirectTarget) {
	if t.file.Computed {
		b.unbounded = true
		return
	}
	b.followsLinks = b.followsLinks || !t.free
	b.add(workspace.Written{Path: t.file.Text}, t.dirs)
}

func (b *gitWrites) addAll(paths []workspace.Written, dirs dirSet) {
	for _, written := range paths {
		b.add(written, dirs)
	}
}

// add adds a path without cleaning it, once for each directory in which the command may run.
func (b *gitWrites) add(written workspace.Written, dirs dirSet) {
	name := written.Path
	if b.unbounded || name == "" || name == "/dev/null" {
		return
	}
	if path.IsAbs(name) {
		dirs = startDir
	}
	b.unbounded = len(dirs) == 0 || name[0] == '~' || len(name) > maxName
	for _, dir := range dirs {
		written.Path = absolute(name, dir)
		clean := path.Clean(written.Path)
		switch {
		case !path.IsAbs(dir), len(b.paths) == MaxWrites, !utf8.ValidString(written.Path),
			!workspace.Within(clean, workspace.Root) && !workspace.Within(clean, tmpDir),
			workspace.InGitDir(written.Path) && (written.Tree || !strings.HasSuffix(clean, "/.git/info/exclude")):
			b.unbounded = true
		case !slices.Contains(b.paths, written):
			b.paths = append(b.paths, written)
		}
	}
}

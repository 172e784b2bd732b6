package shell

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// besideGit collects what the parts of a script write while git may yet start.
type besideGit struct {
	paths []workspace.Written
	// unbounded says that a part may write a file of git's, whatever the workspace holds.
	unbounded bool
	// followsLinks says that a part writes content of its choice through any link in the workspace.
	followsLinks bool
}

// command adds what a command writes. A write to /tmp counts only if it is early, which is before a git starts.
func (b *besideGit) command(c *Command, early bool) {
	overwrites := c.mayRewriteGit()
	if overwrites || early && c.writesFreely() {
		paths, known := program.Written(c.Name, c.Args)
		b.unbounded = b.unbounded || !known
		b.followsLinks = b.followsLinks || overwrites
		b.addAll(paths, c.dirs)
		return
	}
	// Whoever may run a script has no need of git to run a program.
	use := c.Use()
	if c.Name == "git" || c.Exempt || c.Indirect || builtins[c.Name] != nil || use.ReadOnly || use.Certain&program.Script != 0 {
		return
	}
	for _, arg := range c.OwnArgs() {
		b.argument(c, arg)
	}
}

// contentless are the programs that put nothing of the caller's choice into a file. Gofmt overwrites only what parses as Go.
var contentless = strings.Fields("mkdir touch rm rmdir unlink chmod gofmt")

// argument adds the paths that an argument may name, of a program that is not known to overwrite files.
func (b *besideGit) argument(c *Command, arg program.Arg) {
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
		case !path.IsAbs(name) || climbs(name) || isWritable(path.Clean(name)):
			b.add(workspace.Written{Path: name}, c.dirs)
		}
	}
}

func isWritable(name string) bool {
	return workspace.Within(name, workspace.Root) ||
		slices.ContainsFunc(unguardedDirs, func(top string) bool { return workspace.Within(name, top) })
}

func (b *besideGit) redirect(t target) {
	if t.file.Computed {
		b.unbounded = true
		return
	}
	b.followsLinks = b.followsLinks || !t.free
	b.add(workspace.Written{Path: t.file.Text}, t.dirs)
}

func (b *besideGit) addAll(paths []workspace.Written, dirs places) {
	for _, written := range paths {
		b.add(written, dirs)
	}
}

// add adds a path as it is spelled, for each directory in which it may be used.
func (b *besideGit) add(written workspace.Written, dirs places) {
	name := written.Path
	if b.unbounded || name == "" || name == "/dev/null" {
		return
	}
	if path.IsAbs(name) {
		dirs = start
	}
	b.unbounded = len(dirs) == 0 || name[0] == '~' || len(name) > maxName
	for _, dir := range dirs {
		written.Path = absolute(name, dir)
		clean := path.Clean(written.Path)
		switch {
		case !path.IsAbs(dir), len(b.paths) == MaxWrites, !utf8.ValidString(written.Path),
			!workspace.Within(clean, workspace.Root) && !workspace.Within(clean, scratch),
			workspace.InGitDir(written.Path) && (written.Tree || !strings.HasSuffix(clean, "/.git/info/exclude")):
			b.unbounded = true
		case !slices.Contains(b.paths, written):
			b.paths = append(b.paths, written)
		}
	}
}

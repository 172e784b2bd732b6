package program

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Written returns at least the paths that a program overwrites or moves, as its arguments spell them.
// It reports false if the arguments do not tell.
func Written(name string, args []Arg) (paths []workspace.Written, known bool) {
	if slices.ContainsFunc(args, func(a Arg) bool { return a.Computed }) {
		return nil, false
	}
	c := lookup(name).read(args)
	switch name {
	case "cp":
		const plain, recursive = "-f -n -p -u -v --force --no-clobber --update --verbose", " -a -r -R --archive --recursive"
		return transferred(c.operands, !c.only(plain)), c.only(plain + recursive)
	case "mv":
		return transferred(c.operands, true), c.only("-f -n -u -v --force --no-clobber --update --verbose")
	case "git":
		if len(args) == 0 || !args[0].is("mv") {
			return nil, false
		}
		return Written("mv", args[1:])
	case "sed":
		return edited(c)
	case "tee", "sponge", "truncate", "sort", "uniq", "iconv":
		for _, o := range c.options {
			paths = append(paths, workspace.Written{Path: o.value.Text})
		}
		for _, a := range c.operands {
			paths = append(paths, workspace.Written{Path: a.Text})
		}
		return paths, !c.open
	}
	return nil, false
}

// transferred returns what cp or mv writes. Whole trees can bring links along, so then the sources count too.
func transferred(operands []Arg, trees bool) (paths []workspace.Written) {
	if len(operands) == 0 {
		return nil
	}
	to := operands[len(operands)-1].Text
	paths = append(paths, workspace.Written{Path: to})
	for _, from := range operands[:len(operands)-1] {
		name := path.Base(from.Text)
		if name == ".." { // cp takes it as "."
			name = "."
		}
		paths = append(paths, workspace.Written{Path: to + "/" + name, Tree: trees})
		if trees {
			paths = append(paths, workspace.Written{Path: from.Text, Tree: true})
		}
	}
	return paths
}

// edited returns the files of sed -i and their backups. A backup is a renamed file, which may be a link.
func edited(c call) (paths []workspace.Written, known bool) {
	script, files, known := sedSource(c)
	suffix := ""
	for _, o := range c.options {
		if o.among("-i -I --in-place") != No {
			suffix = o.value.Text
		}
	}
	for _, file := range files {
		paths = append(paths, workspace.Written{Path: file.Text})
		if suffix != "" {
			paths = append(paths, workspace.Written{Path: file.Text + suffix})
		}
	}
	return paths, known && !c.open && sedScript(script).ReadOnly && !strings.ContainsAny(suffix, "*/")
}

// GitChecksOut reports whether git may put files into the work tree that its arguments do not name, and so links.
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

package program

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// targetDirectory lists the options that give cp, mv, ln and install their destination.
const targetDirectory = "-t --target-directory"

// installOptions tells the operands of install from the values of its options.
var installOptions = row{values: targetDirectory + " -g -m -o -S --group --mode --owner --suffix --strip-program"}

// Changed returns the arguments that name what a common file utility creates, changes or removes, except
// for paths in /tmp. It returns nothing for any other program. The effect "outside" is derived from it.
//
// Changed lists only what a command names as a target, and accepts computed arguments. Written answers
// the opposite need: it may list too much, but must miss nothing.
func Changed(name string, args []Arg) []Arg {
	var targets []Arg
	switch name {
	case "rm", "unlink", "rmdir", "shred", "mkdir", "mkfifo", "touch", "tee", "sponge", "truncate", "chmod", "chown", "chgrp":
		targets = lookup(name).read(args).operands
	case "mv":
		c := lookup(name).read(args)
		targets = append(c.valuesOf(targetDirectory), c.operands...)
	case "cp", "ln":
		targets = destination(lookup(name).read(args))
	case "install":
		c := installOptions.read(args)
		targets = destination(c)
		if c.given("-d --directory") != No {
			targets = c.operands
		}
	case "sed":
		if c := lookup(name).read(args); c.has(inPlace) != No {
			_, files, _ := sedSource(c)
			return files
		}
	}
	return slices.DeleteFunc(targets, isFreeTarget)
}

// destination returns where cp, ln or install puts its files: the value of -t, or else the last operand.
func destination(c parsedArgs) []Arg {
	if dirs := c.valuesOf(targetDirectory); len(dirs) > 0 || len(c.operands) == 0 {
		return dirs
	}
	return c.operands[len(c.operands)-1:]
}

// Written returns every path that a program may overwrite or move, as its arguments spell them, and perhaps more.
// known is false if the arguments do not determine the paths. The paths are checked for links to git's files.
func Written(name string, args []Arg) (paths []workspace.Written, known bool) {
	if slices.ContainsFunc(args, func(a Arg) bool { return a.Computed }) {
		return nil, false
	}
	c := lookup(name).read(args)
	switch name {
	case "cp":
		const plain, recursive = "-f -n -p -u -v --force --no-clobber --update --verbose", " -a -r -R --archive --recursive"
		return writtenByTransfer(c.operands, !c.only(plain)), c.only(plain + recursive)
	case "mv":
		return writtenByTransfer(c.operands, true), c.only("-f -n -u -v --force --no-clobber --update --verbose")
	case "git":
		if len(args) == 0 || !args[0].is("mv") {
			return nil, false
		}
		return Written("mv", args[1:])
	case "sed":
		return writtenBySed(c)
	case "tee", "sponge", "truncate", "sort", "uniq", "iconv":
		for _, o := range c.options {
			paths = append(paths, workspace.Written{Path: o.value.Text})
		}
		for _, a := range c.operands {
			paths = append(paths, workspace.Written{Path: a.Text})
		}
		return paths, !c.mayHoldAnyOption
	}
	return nil, false
}

// writtenByTransfer returns the paths that cp or mv writes. A whole tree can bring links along, so then the sources count
// too.
func writtenByTransfer(operands []Arg, trees bool) (paths []workspace.Written) {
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

// writtenBySed returns the files of sed -i and their backups. A backup is the renamed original, which may be a link.
func writtenBySed(c parsedArgs) (paths []workspace.Written, known bool) {
	script, files, known := sedSource(c)
	suffix := ""
	if suffixes := c.valuesOf(inPlace); len(suffixes) > 0 {
		suffix = suffixes[len(suffixes)-1].Text
	}
	for _, file := range files {
		paths = append(paths, workspace.Written{Path: file.Text})
		if suffix != "" {
			paths = append(paths, workspace.Written{Path: file.Text + suffix})
		}
	}
	return paths, known && !c.mayHoldAnyOption && sedScript(script).ReadOnly && !strings.ContainsAny(suffix, "*/")
}

package program

import "slices"

// Changed returns the arguments that name what an everyday file tool creates, changes or removes.
// It returns none for any other program.
func Changed(name string, args []Arg) []Arg {
	const changesAll, changesLast = "rm unlink rmdir shred mkdir mkfifo touch tee sponge truncate mv chmod chown chgrp", "cp ln install"
	if name != "sed" && !listed(changesAll, name) && !listed(changesLast, name) {
		return nil
	}
	c := lookup(name).read(args)
	if name == "sed" {
		if c.has("-i -I --in-place") == No {
			return nil
		}
		_, files, _ := sedSource(c)
		return files
	}
	var targets []Arg
	for _, o := range c.options {
		if listed("cp ln mv", name) && o.among("-t --target-directory") != No {
			targets = append(targets, o.value)
		}
	}
	switch {
	case listed(changesAll, name):
		targets = append(targets, c.operands...)
	case len(targets) == 0 && len(c.operands) > 0:
		targets = append(targets, c.operands[len(c.operands)-1])
	}
	return slices.DeleteFunc(targets, sink)
}

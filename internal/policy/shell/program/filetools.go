package program

import (
	"path"
	"slices"
	"strings"
)

// writesRelativeToCwd lists the programs that write their operands and have no option to change directory first.
const writesRelativeToCwd = "rm unlink rmdir shred mkdir mkfifo touch mktemp tee sponge truncate cp mv dd split sed sort shuf uniq " +
	"iconv gzip gunzip bzip2 bunzip2 xz unxz"

// DescribeInTmp is Describe for a program that certainly runs in /tmp or below.
func DescribeInTmp(name string, args []Arg) Use {
	if listed(writesRelativeToCwd, name) {
		args = slices.Clone(args)
		for i := range args {
			args[i].inTmp = true
		}
	}
	return Describe(name, args)
}

// underTmp reports whether a is a clean, literal path under /tmp.
func underTmp(a Arg) bool {
	p := strings.TrimSuffix(a.Text, "/")
	if a.inTmp && p != "" && p != "-" && p[0] != '/' && p[0] != '~' {
		p = "/tmp/" + strings.TrimPrefix(p, "./")
	}
	return !a.Computed && strings.HasPrefix(p, "/tmp/") && path.Clean(p) == p
}

// isFreeTarget reports whether writing to a has no effect that rules care about: a is in /tmp, or is /dev/null or a standard
// stream.
func isFreeTarget(a Arg) bool {
	return underTmp(a) || a.inTmp && (a.is(".") || a.is("./")) ||
		!a.Computed && listed("/tmp /tmp/ /dev/null /dev/stdout /dev/stderr", a.Text)
}

// writing returns the use that writes the file a.
func writing(a Arg) Use {
	if isFreeTarget(a) {
		return reads
	}
	return does(Overwrite).and(does(Disk).when(yesIf(device(a))))
}

// device reports whether a is the path of a disk.
func device(a Arg) bool {
	name, ok := strings.CutPrefix(path.Clean(a.Text), "/dev/")
	return ok && IsDisk(name)
}

// disks holds the beginnings of the names of disk devices.
var disks = strings.Fields("sd hd vd xvd nvme mmcblk loop md dm- nbd sr disk mapper block/ root")

// IsDisk reports whether a name below /dev is that of a disk.
func IsDisk(name string) bool {
	return slices.ContainsFunc(disks, func(disk string) bool { return strings.HasPrefix(name, disk) })
}

// allUnderTmp reports whether paths is not empty and all of them are under /tmp.
func allUnderTmp(paths []Arg) bool {
	for _, a := range paths {
		if !underTmp(a) {
			return false
		}
	}
	return len(paths) > 0
}

// onOperands judges a program that has the given use on each operand, which is harmless under /tmp.
func onOperands(use Use) func(parsedArgs) Use {
	return func(c parsedArgs) Use { return use.when(yesIf(c.mayHoldAnyOption || !allUnderTmp(c.operands))) }
}

// writesOperands judges a program that writes each operand.
func writesOperands(c parsedArgs) Use {
	use := reads
	for _, a := range c.operands {
		use = use.and(writing(a))
	}
	return use.and(may(Overwrite).when(yesIf(c.mayHoldAnyOption)))
}

// writesSecond judges a program that is called as NAME INPUT OUTPUT.
func writesSecond(c parsedArgs) Use {
	if c.mayHoldAnyOption && len(c.operands) != 1 || c.moreThan(1) == Maybe {
		return may(Overwrite)
	}
	use := reads
	for i, a := range c.operands {
		if i > 0 && !a.is("-") {
			use = use.and(writing(a))
		}
		if a.Splits {
			use = use.and(may(Overwrite))
		}
	}
	return use
}

// judgeCp judges cp by its destination.
func judgeCp(c parsedArgs) Use {
	if len(c.operands) == 0 {
		return does(Overwrite)
	}
	// Links and --parents reach beyond the destination.
	use := does(Overwrite).when(c.has("-l -s --link --symbolic-link --parents --remove-destination -S --suffix"))
	for _, o := range c.options {
		use = use.and(writing(o.value).when(o.among(targetDirectory)))
	}
	if c.given(targetDirectory) != Yes {
		use = use.and(writing(c.operands[len(c.operands)-1]))
	}
	return use
}

// judgeMv judges mv, which also changes where its sources were.
func judgeMv(c parsedArgs) Use {
	if c.only("-f -n -v -T --force") && allUnderTmp(c.operands) {
		return reads
	}
	return does(Overwrite)
}

// judgeDd judges dd by its of= operand.
func judgeDd(args []Arg) Use {
	use := reads
	for _, a := range args {
		switch m := a.startsWith("of="); {
		case m == Maybe, m == Yes && a.unbounded():
			use = use.and(may(Overwrite | Disk))
		case m == Yes:
			a.Text = a.Text[len("of="):]
			use = use.and(writing(a))
			if !isFreeTarget(a) {
				use = use.and(may(Disk).when(a.startsWith("/dev/")))
			}
		}
	}
	return use
}

// judgeShred judges shred, which destroys a file's contents whether or not it unlinks it.
func judgeShred(c parsedArgs) Use {
	use := writesOperands(c)
	return use.and(does(Delete).when(yesIf(!use.ReadOnly)))
}

// judgeMktemp judges mktemp, which writes to /tmp unless it is told where else.
func judgeMktemp(c parsedArgs) Use {
	free := c.only("-d -q -u --directory --quiet --dry-run --suffix") && (len(c.operands) == 0 || allUnderTmp(c.operands))
	return writes.when(yesIf(!free))
}

// judgeSplit judges split, whose second operand is the start of the names that it writes.
func judgeSplit(c parsedArgs) Use {
	free := c.moreThan(2) == No && len(c.operands) == 2 && underTmp(c.operands[1]) && !c.mayHoldAnyOption
	return does(Overwrite).when(yesIf(!free))
}

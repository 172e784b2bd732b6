package program

import (
	"path"
	"slices"
	"strings"
)

// staysPut lists programs that write their operands, and have no option to start from another directory.
const staysPut = "rm unlink rmdir shred mkdir mkfifo touch mktemp tee sponge truncate cp mv dd split sed sort shuf uniq " +
	"iconv gzip gunzip bzip2 bunzip2 xz unxz"

// DescribeInScratch is Describe for a program that certainly runs in /tmp or below.
func DescribeInScratch(name string, args []Arg) Use {
	if listed(staysPut, name) {
		args = slices.Clone(args)
		for i := range args {
			args[i].inScratch = true
		}
	}
	return Describe(name, args)
}

// scratch says that a is a clean, literal path under /tmp.
func scratch(a Arg) bool {
	p := strings.TrimSuffix(a.Text, "/")
	if a.inScratch && p != "" && p != "-" && p[0] != '/' && p[0] != '~' {
		p = "/tmp/" + strings.TrimPrefix(p, "./")
	}
	return !a.Computed && strings.HasPrefix(p, "/tmp/") && path.Clean(p) == p
}

// sink says that writing to a, or into it, is free.
func sink(a Arg) bool {
	return scratch(a) || a.inScratch && (a.is(".") || a.is("./")) ||
		!a.Computed && listed("/tmp /tmp/ /dev/null /dev/stdout /dev/stderr", a.Text)
}

// writing is the use that writes the file a.
func writing(a Arg) Use {
	if sink(a) {
		return reads
	}
	return does(Overwrite).and(does(Disk).when(yesIf(device(a))))
}

// device says that a is written as the path of a disk.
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

// allScratch says that there are paths, and that all are under /tmp.
func allScratch(paths []Arg) bool {
	for _, a := range paths {
		if !scratch(a) {
			return false
		}
	}
	return len(paths) > 0
}

// onOperands judges a program that does use to each operand.
func onOperands(use Use) func(call) Use {
	return func(c call) Use { return use.when(yesIf(c.open || !allScratch(c.operands))) }
}

// writesOperands judges a program that writes each operand.
func writesOperands(c call) Use {
	use := reads
	for _, a := range c.operands {
		use = use.and(writing(a))
	}
	return use.and(may(Overwrite).when(yesIf(c.open)))
}

// writesSecond judges a program that is called as NAME INPUT OUTPUT.
func writesSecond(c call) Use {
	if c.open && len(c.operands) != 1 || c.moreThan(1) == Maybe {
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

// copying judges cp by its destination.
func copying(c call) Use {
	if len(c.operands) == 0 {
		return does(Overwrite)
	}
	// Links and --parents reach beyond the destination.
	use := does(Overwrite).when(c.has("-l -s --link --symbolic-link --parents --remove-destination -S --suffix"))
	const target = "-t --target-directory"
	for _, o := range c.options {
		use = use.and(writing(o.value).when(o.among(target)))
	}
	if c.given(target) != Yes {
		use = use.and(writing(c.operands[len(c.operands)-1]))
	}
	return use
}

// moving judges mv, which also changes where its sources were.
func moving(c call) Use {
	if c.only("-f -n -v -T --force") && allScratch(c.operands) {
		return reads
	}
	return does(Overwrite)
}

// dumping judges dd by its of= operand.
func dumping(args []Arg) Use {
	use := reads
	for _, a := range args {
		switch m := a.startsWith("of="); {
		case m == Maybe, m == Yes && a.unbounded():
			use = use.and(may(Overwrite | Disk))
		case m == Yes:
			a.Text = a.Text[len("of="):]
			use = use.and(writing(a))
			if !sink(a) {
				use = use.and(may(Disk).when(a.startsWith("/dev/")))
			}
		}
	}
	return use
}

// shredding judges shred, which destroys a file's contents whether or not it unlinks it.
func shredding(c call) Use {
	use := writesOperands(c)
	return use.and(does(Delete).when(yesIf(!use.ReadOnly)))
}

// temporary judges mktemp, which writes to /tmp unless it is told where else.
func temporary(c call) Use {
	free := c.only("-d -q -u --directory --quiet --dry-run --suffix") && (len(c.operands) == 0 || allScratch(c.operands))
	return writes.when(yesIf(!free))
}

// splitting judges split, whose second operand is the start of the names that it writes.
func splitting(c call) Use {
	free := c.moreThan(2) == No && len(c.operands) == 2 && scratch(c.operands[1]) && !c.open
	return does(Overwrite).when(yesIf(!free))
}

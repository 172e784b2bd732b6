package program

import "strings"

// row is what is known about a program, or about one of its subcommands. Its lists are separated by
// spaces. A contributor adds a row to one of the tables; its example is run as a test.
type row struct {
	names string

	// How the arguments are read.
	values   string                 // options that take a value, besides outputs; list all the short ones
	attached string                 // short options whose value, if any, is the rest of their word: sed -i.bak
	switches string                 // options known to take none; it matters before a subcommand or "--"
	ordered  bool                   // options end at the first operand; a subcommand comes first
	words    bool                   // -name is one option, not four
	prelude  func(string) bool      // operands that come before a subcommand: cargo +nightly
	parse    func([]Arg) parsedArgs // for a grammar of its own

	// What the program does.
	use      Use                  // the default, unless a field below applies
	judge    func(parsedArgs) Use // in place of use, where operands matter
	lists    string               // options with which the program only lists, in place of use or judge
	flags    with                 // what options add
	outputs  string               // options that name a file to write
	dry      string               // options that make it a dry run
	infoArgs string               // arguments that, given alone, only print information
	subs     []row                // subcommands; use applies to those not listed
	bare     bool                 // with no subcommand it only reads
	whole    func([]Arg) Use      // judges the raw arguments, in place of all of the above

	example string // "ARGUMENTS => OUTCOME": reads, writes, or effects, with ? after a possible one

	subByName map[string]*row
}

// with lists the effects that options add.
type with []struct {
	options string
	use     Use
}

var programs map[string]*row

// The tables refer to functions that look programs up, so the index cannot be an initialiser.
func init() {
	programs = index(tables()...)
	indexSpellings(goalRunners, packageManagers, operationsTools)
}

func tables() [][]row {
	return [][]row{readers, builtins, fileTools, systemTools, networkTools, developerTools, {git}}
}

func index(tables ...[]row) map[string]*row {
	byName := map[string]*row{}
	for _, table := range tables {
		for i := range table {
			r := &table[i]
			if r.subs != nil {
				r.subByName = index(r.subs)
			}
			for name := range strings.FieldsSeq(r.names) {
				byName[name] = r
			}
		}
	}
	return byName
}

var unknownProgram = &row{}

// lookup finds a program, also under a name with a version or a variant: python3.12, mkfs.ext4.
func lookup(name string) *row {
	if r, ok := programs[name]; ok {
		return r
	}
	family := strings.TrimRight(name, "0123456789.-")
	if before, _, ok := strings.Cut(family, "."); ok {
		family = before
	}
	if r, ok := programs[family+"*"]; ok {
		return r
	}
	if r, ok := programs[name+"*"]; ok {
		return r
	}
	return unknownProgram
}

// Known reports whether the tables describe a program.
func Known(name string) bool { return lookup(name) != unknownProgram }

// Describe says what the program with this base name does with args. An unknown program is not
// read-only and has no effects. What a wrapper or find -exec runs is not looked at.
func Describe(name string, args []Arg) Use {
	if isQuery(name, args) {
		return reads
	}
	return lookup(name).describe(args)
}

func (r *row) describe(args []Arg) Use {
	switch {
	case len(args) == 1 && !args[0].Computed && listed(r.infoArgs, args[0].Text):
		return reads
	case r.whole != nil:
		return r.whole(args)
	case r.subs != nil:
		return r.describeSubcommand(args)
	case r.judge == nil && r.flags == nil && r.lists == "" && r.outputs == "" && r.dry == "":
		return r.use
	}
	c := r.read(args)
	use := r.use
	if r.judge != nil {
		use = r.judge(c)
	}
	use = use.when(c.hasUncancelled(r.lists).not()).and(r.added(c))
	if c.dashesMayBeValue {
		use = use.and(r.added(r.read(args[len(args)-c.paths:])).when(Maybe))
	}
	if dry := c.hasUncancelled(r.dry); dry != No {
		return use.when(dry.not()).and(writes)
	}
	return use
}

// added returns the effects that the options of c add to the program's use.
func (r *row) added(c parsedArgs) Use {
	use := reads
	for _, f := range r.flags {
		use = use.and(f.use.when(c.has(f.options)))
	}
	if r.outputs == "" {
		return use
	}
	if c.mayHoldAnyOption {
		use = use.and(may(Overwrite))
	}
	for _, o := range c.options {
		use = use.and(writing(o.value).when(o.among(r.outputs)))
	}
	return use
}

func (r *row) describeSubcommand(args []Arg) Use {
	globals, rest, sure := r.splitAtSubcommand(args)
	use := r.added(r.read(globals))
	switch {
	case !sure:
		return use.and(r.anySubcommand(rest))
	case len(rest) == 0 && r.bare:
		return use
	case len(rest) == 0, r.ordered && len(globals) > 0: // git stash -u list stashes the file "list"
		return use.and(r.use)
	}
	if sub, ok := r.subByName[rest[0].Text]; ok {
		return use.and(sub.describe(rest[1:]))
	}
	return use.and(r.use)
}

// anySubcommand returns what the program may do when any word of args could be the subcommand.
func (r *row) anySubcommand(args []Arg) Use {
	anything := []Arg{{Computed: true, Splits: true}}
	possible := r.use.Possible
	for i := range r.subs {
		sub := &r.subs[i]
		for j, a := range args {
			if a.Computed {
				possible |= sub.describe(anything).Possible
				break
			}
			if listed(sub.names, a.Text) {
				possible |= sub.describe(args[j+1:]).Possible
				break
			}
		}
	}
	return may(possible)
}

package program

import (
	"slices"
	"strings"
)

// HasFlag says whether args contain flag in exactly this spelling: -f does not match --force.
func HasFlag(name string, args []Arg, flag string) Match { return lookup(name).hasFlag(args, flag) }

func (r *row) hasFlag(args []Arg, flag string) Match {
	if r.subs != nil {
		return r.subcommandHasFlag(args, flag)
	}
	if r.ordered && !r.use.ReadOnly {
		// The words after the first operand go to a script or another command, and a rule may mean their flags too.
		anywhere := *r
		anywhere.ordered = false
		return max(r.holds(r.read(args), flag), min(Maybe, r.holds(anywhere.read(args), flag)))
	}
	return r.holds(r.read(args), flag)
}

// subcommandHasFlag parses the arguments before and after the subcommand separately, because -C may take a value on
// one side only.
func (r *row) subcommandHasFlag(args []Arg, flag string) Match {
	globals, rest, sure := r.splitAtSubcommand(args)
	m := r.holds(r.read(globals), flag)
	if len(rest) == 0 {
		return m
	}
	var sub row
	if sure {
		if known, ok := r.subByName[rest[0].Text]; ok {
			sub = *known
		}
		rest = rest[1:]
	}
	sub.words = r.words
	return max(m, sub.hasFlag(rest, flag))
}

func (r *row) holds(c parsedArgs, flag string) Match {
	m := No
	if c.mayHoldAnyOption || c.patterns {
		m = Maybe
	}
	name, value, valued := strings.Cut(flag, "=")
	for _, o := range c.options {
		found := r.spells(o, name)
		if valued && !o.value.is(value) {
			// An option that the table does not list may have its value in the next word.
			possible := o.value.Text == "" || o.value.Computed && strings.HasPrefix(value, o.value.Text)
			found = min(found, Maybe, yesIf(possible))
		}
		if o.doubtful {
			found = min(found, Maybe)
		}
		m = max(m, found)
	}
	if m == Yes || r.words || len(flag) <= len("-x") ||
		span(flag[1:], isLetter) < len(flag)-1 {
		return m
	}
	// A rule's -rf may be meant as a cluster, which -fr and -r -f hold too.
	cluster := Maybe
	for i := 1; i < len(flag); i++ {
		cluster = min(cluster, c.given(shortNames[flag[i]]))
	}
	return max(m, cluster)
}

// spells says whether o is the option called name.
func (r *row) spells(o option, name string) Match {
	word, _, _ := strings.Cut(o.word, "=")
	switch {
	case o.name == name, word == name:
		return Yes
	case r.words:
		return yesIf(strings.TrimLeft(o.name, "-") == strings.TrimLeft(name, "-"))
	case len(word) > len("-x") && "-"+word == name: // many programs take -force for --force
		return Maybe
	case abbreviates(o.name, name) && !r.knows(o.name):
		return Maybe
	}
	return No
}

// knows reports whether the row lists name as an option. Such a name is not an abbreviation of another option.
func (r *row) knows(name string) bool {
	for _, f := range r.flags {
		if listed(f.options, name) {
			return true
		}
	}
	return r.takesValue(name) || listed(r.switches, name) || listed(r.lists, name) || listed(r.dry, name)
}

// MayHaveFlag reports whether args may hold flag in any of its spellings: -f or --force.
func MayHaveFlag(name string, args []Arg, flag string) bool {
	groups := flagGroups(name, args)
	if groups == nil {
		return HasFlag(name, args, flag) != No
	}
	has := func(flag string) bool { return hasSpelling(name, args, flag) }
	lacks := func(letter byte) bool { return !slices.ContainsFunc(spellingsOf(shortNames[letter], groups), has) }
	return slices.ContainsFunc(spellingsOf(flag, groups), func(flag string) bool {
		// -rf also stands for --recursive --force.
		isCluster := len(flag) > len("-x") && span(flag[1:], isLetter) == len(flag)-1
		return has(flag) || isCluster && !slices.ContainsFunc([]byte(flag[1:]), lacks)
	})
}

// spellingsOf returns flag and the flags that do at least as much, each with flag's value.
func spellingsOf(flag string, groups [][]string) []string {
	option, _, _ := strings.Cut(flag, "=")
	all := []string{flag}
	for _, group := range groups {
		same, stronger := group, []string(nil)
		if i := slices.Index(group, "<"); i >= 0 {
			same, stronger = group[:i], group[i+1:]
		}
		switch {
		case slices.Contains(same, flag):
			all = slices.Concat(all, same, stronger)
		case slices.Contains(same, option):
			for _, other := range same {
				all = append(all, other+flag[len(option):])
			}
		}
	}
	return all
}

// hasSpelling is HasFlag for a flag from flagSpellings. If the flag has a value, some argument must be able to give
// that value.
func hasSpelling(name string, args []Arg, flag string) bool {
	_, value, _ := strings.Cut(flag, "=")
	gives := func(a Arg) bool { return a.Computed || strings.HasSuffix(a.Text, value) }
	return HasFlag(name, args, flag) != No && slices.ContainsFunc(args, gives)
}

func flagGroups(name string, args []Arg) (groups [][]string) {
	base, _ := cutVersion(name)
	isGiven := func(word string) bool { return HasSubcommand(name, args, []string{word}) != No }
	for _, f := range flagSpellings {
		if listed(f.names, base) && (f.subcommands == "" || slices.ContainsFunc(strings.Fields(f.subcommands), isGiven)) {
			groups = append(groups, phrases(f.groups)...)
		}
	}
	return groups
}

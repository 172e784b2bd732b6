package command

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// maxComparisons bounds the search for shadowed rules, which compares each entry with each earlier one.
const maxComparisons = 2_000_000

// maxSpellings limits the comparisons that try other spellings of a command, which are far more expensive.
const maxSpellings = 5000

// lint warns of rules that are valid but probably not meant.
func (r *Rules) lint(c *strict.Checker, at *field.Path) {
	entries, spellingsLeft := 0, maxSpellings
	for i := range r.rules {
		later := &r.rules[i]
		size := len(later.names) + len(later.subcommands) + len(later.flags)
		switch {
		case size == 0 && later.effects == 0 && !later.readOnly:
			c.Warn(at.Index(i), "has no condition, so it matches every command; add one, or use default")
		case later.readOnly && later.effects != 0:
			c.Warn(at.Index(i), "asks for both readOnly and an effect, which a command that only reads lacks; use two rules")
		}
		entries += size
		if entries*entries > 2*maxComparisons {
			continue
		}
		if earlier := r.shadow(i); len(earlier) > 0 {
			c.Warn(at.Index(i), "is shadowed: %s matches all of its commands first; move it up, or remove it", strings.Join(earlier, " or "))
		} else if earlier := r.shadowBySpelling(i, &spellingsLeft); earlier != "" {
			c.Warn(at.Index(i), "is shadowed: %s also holds for other spellings, and so matches all of its commands first; move it up, or remove it", earlier)
		}
	}
}

// shadow names the earlier rules that together match every command of rule i.
func (r *Rules) shadow(i int) []string {
	later := &r.rules[i]
	var covering []*rule
	for j := range r.rules[:i] {
		if r.rules[j].coversUse(later) {
			covering = append(covering, &r.rules[j])
		}
	}
	names := later.names
	if len(names) == 0 {
		names = []pattern{anyName}
	}
	var fields []string
	for _, name := range names {
		j := slices.IndexFunc(covering, func(earlier *rule) bool { return earlier.coversName(name) })
		if j < 0 {
			return nil
		}
		if !slices.Contains(fields, covering[j].field) {
			fields = append(fields, covering[j].field)
		}
	}
	return fields
}

// shadowBySpelling names an earlier rule with a different action that matches every command of rule i in another
// spelling, as a block on `npm install` does for an allow of `npm ci`. It subtracts its comparisons from budget.
func (r *Rules) shadowBySpelling(i int, budget *int) string {
	later := &r.rules[i]
	if len(later.names) == 0 || slices.ContainsFunc(later.names, func(p pattern) bool { return p.glob || p.isPath }) {
		return ""
	}
	for j := range r.rules[:i] {
		earlier := &r.rules[j]
		if earlier.action == later.action || !earlier.coversOptions(later) {
			continue
		}
		misses := func(name pattern) bool { return !earlier.coversSpelling(later, name.text, budget) }
		if !slices.ContainsFunc(later.names, misses) {
			return earlier.field
		}
	}
	return ""
}

// coversSpelling reports whether r matches the named program with each subcommand of the later rule.
func (r *rule) coversSpelling(later *rule, name string, budget *int) bool {
	bare := &subject{Command: &shell.Command{Name: name}}
	if !r.mayNameProgram(bare) || r.allowsOnlyAsAlias(bare) && later.distinguishesAlias(r, bare) {
		return false
	}
	byName := rule{names: r.names, subcommands: r.subcommands, action: r.action}
	holds := func(words []string) bool {
		*budget -= len(r.names) * max(1, len(r.subcommands))
		if *budget < 0 || strings.Contains(strings.Join(words, " "), "*") {
			return false
		}
		command := shell.Program(slices.Concat([]string{name}, words))
		return len(command.Commands) > 0 && !slices.ContainsFunc(subjectsOf(&command.Commands[0]), func(s *subject) bool {
			match, _ := byName.matchAnySpelling(s)
			return match == program.No || match == program.Maybe && !r.action.StricterThan(later.action)
		})
	}
	if len(later.subcommands) == 0 {
		return len(r.subcommands) == 0 && holds(nil)
	}
	return !slices.ContainsFunc(later.subcommands, func(words []string) bool { return !holds(words) })
}

func (r *rule) coversName(name pattern) bool {
	if name.isPath {
		// For a program that is run by a path, a rule with a bare name, or with * and further conditions, gives at
		// most Maybe.
		return r.matchesAll() || slices.ContainsFunc(r.names, func(p pattern) bool { return p == name || p.isPath && !name.glob && p.matches(name.text) })
	}
	return r.takesAnyName() || slices.Contains(r.names, name) || !name.glob && r.namesProgram(name.text)
}

// coversUse reports whether the conditions of later, other than its names, imply those of r.
func (r *rule) coversUse(later *rule) bool {
	isPrefix := func(short, long []string) bool {
		return len(short) <= len(long) && slices.EqualFunc(short, long[:len(short)], program.MatchesWord)
	}
	return coversAll(r.subcommands, later.subcommands, isPrefix) && r.coversOptions(later)
}

// coversOptions is coversUse without the subcommands.
func (r *rule) coversOptions(later *rule) bool {
	return (!r.readOnly || later.readOnly) &&
		(r.effects == 0 || later.effects != 0 && later.effects&^r.effects == 0) &&
		coversAll(r.flags, later.flags, func(a, b string) bool { return a == b })
}

// coversAll reports whether the later condition implies the earlier one. A condition holds if it is empty or any of
// its entries holds.
func coversAll[T any](earlier, later []T, covers func(earlier, later T) bool) bool {
	return len(earlier) == 0 || len(later) > 0 && !slices.ContainsFunc(later, func(entry T) bool {
		return !slices.ContainsFunc(earlier, func(e T) bool { return covers(e, entry) })
	})
}

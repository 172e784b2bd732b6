package command

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/shell/program"
	"gatehouse.dev/gatehouse/internal/strict"
)

// maxComparisons bounds the search for shadowed rules, which compares each entry with each earlier one.
const maxComparisons = 2_000_000

// lint warns of rules that are valid but probably not meant.
func (r *Rules) lint(c *strict.Checker, at *field.Path) {
	entries := 0
	for i := range r.rules {
		later := &r.rules[i]
		size := len(later.names) + len(later.subcommands) + len(later.flags)
		switch {
		case size == 0 && later.effects == 0 && !later.readOnly:
			c.Warn(at.Index(i), "has no condition, so it matches every command; add one, or use default")
		case later.readOnly && later.effects != 0:
			c.Warn(at.Index(i), "asks for both readOnly and an effect, which a command that only reads lacks; use two rules")
		}
		if entries += size; entries*entries > 2*maxComparisons {
			continue
		}
		if earlier := r.shadow(i); len(earlier) > 0 {
			c.Warn(at.Index(i), "is shadowed: %s matches all of its commands first; move it up, or remove it", strings.Join(earlier, " or "))
		}
	}
}

// shadow names the earlier rules that between them take every command of rule i.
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

func (r *rule) coversName(name pattern) bool {
	if name.isPath {
		// A name, and * beside subcommands or flags, only may match a program that is run by a path.
		return r.matchesAll() || slices.ContainsFunc(r.names, func(p pattern) bool { return p == name || p.isPath && !name.glob && p.matches(name.text) })
	}
	return r.takesAnyName() || slices.Contains(r.names, name) || !name.glob && r.namesProgram(name.text)
}

// coversUse reports whether the conditions of later, other than its names, imply those of r.
func (r *rule) coversUse(later *rule) bool {
	isPrefix := func(short, long []string) bool {
		return len(short) <= len(long) && slices.EqualFunc(short, long[:len(short)], program.InFamily)
	}
	return (!r.readOnly || later.readOnly) &&
		(r.effects == 0 || later.effects != 0 && later.effects&^r.effects == 0) &&
		coversAll(r.subcommands, later.subcommands, isPrefix) &&
		coversAll(r.flags, later.flags, func(a, b string) bool { return a == b })
}

// coversAll compares two conditions, each of which holds if it is empty or any of its entries does.
func coversAll[T any](earlier, later []T, covers func(earlier, later T) bool) bool {
	return len(earlier) == 0 || len(later) > 0 && !slices.ContainsFunc(later, func(entry T) bool {
		return !slices.ContainsFunc(earlier, func(e T) bool { return covers(e, entry) })
	})
}

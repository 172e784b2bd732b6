package runlist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// maxChoices is how many names a menu offers. A nightly schedule adds a batch each day.
const maxChoices = 40

// choice is a link that changes one filter.
type choice struct {
	id, label, href string
	count           int
	current         bool
}

// menu has the choices of one filter.
type menu struct {
	id, title string
	// chosen is the label of the current choice, unless that is any.
	chosen  string
	choices []choice
	// omitted counts the names that are not offered.
	omitted int
}

func choose(r *web.Request, f filter, c *counts, facet int, value, label string) choice {
	name := parameters[facet]
	return choice{id: name + "-" + value, label: label, href: r.With(name, value, "page", ""), count: c.of(facet, value), current: f.chosen[facet] == value}
}

func phaseChoices(r *web.Request, f filter, c *counts) []choice {
	choices := []choice{choose(r, f, c, byPhase, "", "All")}
	for _, phase := range phases {
		choices = append(choices, choose(r, f, c, byPhase, string(phase), view.PhaseLabel(string(phase))))
	}
	return choices
}

// menus leaves out a filter that has nothing to choose from.
func menus(r *web.Request, f filter, c *counts) (all []menu) {
	add := func(facet int, title, anyLabel string, values []string, label func(value string) string) {
		m := menu{id: parameters[facet], title: title, choices: []choice{choose(r, f, c, facet, "", anyLabel)}}
		m.omitted, values = max(len(values)-maxChoices, 0), values[:min(len(values), maxChoices)]
		if chosen := f.chosen[facet]; chosen != "" {
			m.chosen = label(chosen)
			if !slices.Contains(values, chosen) {
				values = append(values, chosen)
			}
		}
		for _, value := range values {
			m.choices = append(m.choices, choose(r, f, c, facet, value, label(value)))
		}
		if len(values) > 0 {
			all = append(all, m)
		}
	}
	var offeredAges []string
	ageLabels := map[string]string{}
	for _, age := range ages {
		offeredAges, ageLabels[age.value] = append(offeredAges, age.value), age.label
	}
	name := func(value string) string { return value }
	add(byMine, "Creator", "Anyone", []string{"true"}, func(string) string { return "Me" })
	add(byAge, "Age", "Any age", offeredAges, func(value string) string { return cmp.Or(ageLabels[value], "Last "+value) })
	add(byTemplate, "Template", "Any or none", latestNames(c[byTemplate]), name)
	add(byPolicy, "Policy", "Any or none", latestNames(c[byPolicy]), name)
	add(bySchedule, "Schedule", "Any or none", latestNames(c[bySchedule]), name)
	add(byBatch, "Batch", "Any or none", latestNames(c[byBatch]), name)
	return all
}

// latestNames returns a facet's values, those with the newest entry first.
func latestNames(tallies map[string]*tally) []string {
	names := slices.SortedFunc(maps.Keys(tallies), func(a, b string) int {
		return cmp.Or(tallies[b].newest.Compare(tallies[a].newest), strings.Compare(a, b))
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// kept returns the parameters that the search form must send again, as names and values.
func (l *listing) kept() (pairs [][2]string) {
	for _, name := range append([]string{"namespace"}, parameters[:]...) {
		if value := l.request.Query(name); value != "" {
			pairs = append(pairs, [2]string{name, value})
		}
	}
	return pairs
}

func (l *listing) filtered() bool {
	return slices.ContainsFunc(append([]string{"q", "labels"}, parameters[:]...), func(name string) bool { return l.request.Query(name) != "" })
}

func (l *listing) unfiltered() string {
	return consolepath.InNamespace(consolepath.Runs, l.request.Namespace)
}

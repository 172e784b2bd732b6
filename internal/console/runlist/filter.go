package runlist

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxTyped bounds the characters of a search and of a selector, each of which is tried on every run.
const maxTyped = 500

// The filters that have counts. Each indexes the arrays below.
const (
	byPhase = iota
	byBatch
	bySchedule
	byTemplate
	byPolicy
	byMine
	byAge
	facetCount
)

// parameters are the facets' names in the URL.
var parameters = [facetCount]string{"phase", "batch", "schedule", "template", "policy", "mine", "age"}

var phases = []v1alpha1.RunPhase{
	v1alpha1.RunPending, v1alpha1.RunRunning, v1alpha1.RunAwaitingApproval, v1alpha1.RunSuspended,
	v1alpha1.RunSucceeded, v1alpha1.RunFailed, v1alpha1.RunCancelled,
}

var ages = []struct {
	value, label string
	most         time.Duration
}{
	{"1h", "Last hour", time.Hour},
	{"24h", "Last 24 hours", 24 * time.Hour},
	{"7d", "Last 7 days", 7 * 24 * time.Hour},
	{"30d", "Last 30 days", 30 * 24 * time.Hour},
}

var (
	agePattern = regexp.MustCompile(`^([1-9]\d{0,3})([mhd])$`)
	ageUnits   = map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// filter is what the URL asks for.
type filter struct {
	// chosen has each facet's value, or "" for any.
	chosen   [facetCount]string
	words    []string
	selector labels.Selector
	maxAge   time.Duration
	user     string
	now      time.Time
}

func parseFilter(query func(name string) string, user string, now time.Time) (f filter, err error) {
	f = filter{user: user, now: now}
	for i, name := range parameters {
		f.chosen[i] = strings.ToLower(query(name))
	}
	if utf8.RuneCountInString(query("q")) > maxTyped || utf8.RuneCountInString(query("labels")) > maxTyped {
		return f, web.BadInput("a search or a label selector may have %d characters: shorten it", maxTyped)
	}
	f.words = strings.Fields(fold(query("q")))
	if f.selector, err = labels.Parse(query("labels")); err != nil {
		return f, web.BadInput("the label selector cannot be read (%s): write it as for kubectl, such as team=web,tier!=test", text.Line(err.Error(), 200))
	}
	if typed := f.chosen[byPhase]; typed != "" {
		i := slices.IndexFunc(phases, func(phase v1alpha1.RunPhase) bool { return strings.EqualFold(string(phase), typed) })
		if i < 0 {
			return f, web.BadInput("the address has the unknown phase %.40q: %s", query("phase"), text.Suggest(v1alpha1.RunPhase(query("phase")), phases))
		}
		f.chosen[byPhase] = string(phases[i])
	}
	if mine := f.chosen[byMine]; mine != "" && mine != "true" {
		return f, web.BadInput("the address has mine=%.40s: write mine=true, or remove it", mine)
	}
	if age := f.chosen[byAge]; age != "" {
		match := agePattern.FindStringSubmatch(age)
		if match == nil {
			return f, web.BadInput("the address has the age %.40q: write minutes, hours or days, such as 30m, 12h or 7d", age)
		}
		count, _ := strconv.Atoi(match[1]) // The pattern allows only digits.
		f.maxAge = time.Duration(count) * ageUnits[match[2]]
	}
	return f, nil
}

// tally counts the entries that have one value of a facet.
type tally struct {
	count  int
	newest time.Time
}

// counts has, for each facet and value, the entries that the list would show if that value were chosen. The value "" is any.
type counts [facetCount]map[string]*tally

func (c *counts) add(facet int, value string, e entry) {
	t := c[facet][value]
	if t == nil {
		t = &tally{}
		c[facet][value] = t
	}
	t.count++
	if e.CreationTimestamp.After(t.newest) {
		t.newest = e.CreationTimestamp.Time
	}
}

func (c *counts) of(facet int, value string) int {
	if t := c[facet][value]; t != nil {
		return t.count
	}
	return 0
}

// apply returns the entries that pass every filter, in no order.
func (f filter) apply(all []entry) (matching []entry, c *counts) {
	c = &counts{}
	for facet := range c {
		c[facet] = map[string]*tally{}
	}
	for _, e := range all {
		if !f.selector.Matches(labels.Set(e.Labels)) || !f.finds(e) {
			continue
		}
		values, misses, missed := f.valuesOf(e), 0, 0
		for facet, chosen := range f.chosen {
			if chosen != "" && chosen != values[facet] {
				misses, missed = misses+1, facet
			}
		}
		switch misses {
		case 0:
			matching = append(matching, e)
			for facet, value := range values {
				f.count(c, facet, value, e)
			}
		case 1:
			f.count(c, missed, values[missed], e)
		}
	}
	return matching, c
}

func (f filter) valuesOf(e entry) [facetCount]string {
	values := [facetCount]string{byPhase: e.phase(), byBatch: e.batch(), bySchedule: e.schedule(), byTemplate: e.template(), byPolicy: e.policy()}
	if e.creator() == f.user {
		values[byMine] = "true"
	}
	if f.now.Sub(e.CreationTimestamp.Time) <= f.maxAge {
		values[byAge] = f.chosen[byAge]
	}
	return values
}

func (f filter) count(c *counts, facet int, value string, e entry) {
	c.add(facet, "", e)
	if value != "" {
		c.add(facet, value, e)
	}
	if facet != byAge {
		return
	}
	// Ages overlap, so an entry counts for each that it is within.
	for _, age := range ages {
		if age.value != value && f.now.Sub(e.CreationTimestamp.Time) <= age.most {
			c.add(facet, age.value, e)
		}
	}
}

// finds reports whether each word of the search is somewhere in the entry.
func (f filter) finds(e entry) bool {
	if len(f.words) == 0 {
		return true
	}
	searched := fold(strings.Join([]string{e.Name, e.creator(), e.model(), e.item(), e.task()}, " "))
	return !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(searched, word) })
}

// fold gives one form to texts that differ only in letter case, or in how their accents are encoded.
func fold(s string) string {
	if utf8.RuneCountInString(s) == len(s) {
		return strings.ToLower(s)
	}
	return norm.NFC.String(cases.Fold().String(s))
}

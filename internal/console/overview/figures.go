package overview

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gatehouse.dev/gatehouse/internal/console/view"
)

// A ranking shows this many rows at once, and at most maxRanked in all.
const topRanked, maxRanked = 6, 200

func (p page) outcomeChart() chart {
	c := chart{
		id: "outcomes", title: "Runs by outcome", period: p.period, leastTop: 2, axis: compact,
		series:  []series{{"Succeeded", "", view.Good}, {"Failed", "stripes", view.Bad}, {"Cancelled", "dots", view.Neutral}, {"Not ended", "lines", view.Active}},
		headers: []string{"Succeeded", "Failed", "Cancelled", "Not ended"},
	}
	for _, t := range p.runs.buckets {
		var one column
		for _, n := range []int{t.succeeded, t.failed, t.cancelled, t.unfinished} {
			one.values, one.cells = append(one.values, float64(n)), append(one.cells, view.Number(n))
		}
		c.columns = append(c.columns, one)
	}
	return c
}

func (p page) spendingChart() chart {
	c := chart{
		id: "spending", title: "Spending", period: p.period, leastTop: 0.02, axis: axisDollars,
		series: []series{{"Known cost", "", view.Active}}, headers: []string{"Cost", "Runs", "Not fully priced"},
	}
	for _, t := range p.runs.buckets {
		c.columns = append(c.columns, column{
			values: []float64{t.cost.Known.InexactFloat64()}, incomplete: t.cost.Partial(),
			cells: []string{t.spent(), view.Number(t.runs()), view.Number(t.unpriced + t.partial)},
		})
	}
	return c
}

func (p page) waitChart() chart {
	unit, suffix := time.Minute, " min"
	if slices.Max(p.waits.buckets) > 100*time.Minute {
		unit, suffix = time.Hour, " h"
	}
	c := chart{
		id: "waiting", title: "Time spent waiting for people", period: p.period, leastTop: 2,
		axis:   func(value float64) string { return compact(value) + suffix },
		series: []series{{"Waiting", "", view.Warning}}, headers: []string{"Waiting"},
	}
	for _, waited := range p.waits.buckets {
		c.columns = append(c.columns, column{values: []float64{float64(waited) / float64(unit)}, cells: []string{duration(waited)}})
	}
	return c
}

// ranked is a row of a ranking. If it has a link, the detail leads there.
type ranked struct{ name, detail, href, value, share string }

func rankGroups(groups []group) (rows []ranked) {
	for _, g := range groups {
		detail := plural(g.runs(), "run")
		if n := g.unpriced + g.partial; n > 0 {
			detail += ", " + view.Number(n) + " not fully priced"
		}
		rows = append(rows, ranked{name: g.name, detail: detail, value: g.spent(), share: share(g.cost.Known.InexactFloat64(), groups[0].cost.Known.InexactFloat64())})
	}
	return rows
}

func rankRules(counts ruleCounts) (rows []ranked) {
	rules := counts.mostFirst()
	for _, r := range rules {
		row := ranked{name: r.name, detail: r.namespace + "/" + r.policy, href: r.path(), value: view.Number(r.calls), share: share(float64(r.calls), float64(rules[0].calls))}
		if r.name == "" {
			row.name = "Defaults and unnamed rules"
		}
		if r.namespace == "" {
			row.detail = r.policy + " (cluster)"
		}
		rows = append(rows, row)
	}
	return rows
}

func (t tally) spent() string { return t.cost.Rounded().String() }

// successRate rounds down, so that it is 100% only if all runs succeeded.
func (t tally) successRate() string {
	if t.ended() == 0 {
		return "None ended"
	}
	return fmt.Sprintf("%d%%", 100*t.succeeded/t.ended())
}

// costNote says how much of the cost is unknown, or else what it bought.
func (t tally) costNote() string {
	var gaps []string
	if t.unpriced > 0 {
		gaps = append(gaps, "unknown for "+plural(t.unpriced, "run"))
	}
	if t.partial > 0 {
		gaps = append(gaps, "partly known for "+plural(t.partial, "run"))
	}
	if len(gaps) == 0 {
		return "for " + plural(t.tokens, "token")
	}
	return strings.Join(gaps, ", ")
}

func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return view.Number(n) + " " + noun + "s"
}

// compact formats a round value of an axis.
func compact(value float64) string {
	if value >= 1000 {
		return humanize.Ftoa(value/1000) + "k"
	}
	return humanize.Ftoa(value)
}

func axisDollars(value float64) string {
	if math.Abs(value-math.Round(value)) > 0.001 {
		return fmt.Sprintf("$%.2f", value)
	}
	return "$" + compact(value)
}

func duration(d time.Duration) string {
	seconds := int64(d.Round(time.Second) / time.Second)
	switch {
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", seconds/60, seconds%60), " 0 s")
	case seconds < 100*3600:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60), " 0 min")
	}
	return view.Number(seconds/3600) + " h"
}

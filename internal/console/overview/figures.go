package overview

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"gatehouse.dev/gatehouse/internal/console/view"
)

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
		c.columns = append(c.columns, column{values: []float64{float64(waited) / float64(unit)}, cells: []string{view.Duration(waited)}})
	}
	return c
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

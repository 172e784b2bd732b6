package overview

import (
	"fmt"
	"math"
	"strings"

	"gatehouse.dev/gatehouse/internal/console/view"
)

// series is one layer of a chart's columns. Its pattern tells it apart without colour, and is empty for a solid fill.
type series struct {
	label, pattern string
	tone           view.Tone
}

// chart has a column for each bucket of a period. It is drawn in percentages, so it fills any width with text of one size.
type chart struct {
	id, title string
	period    period
	series    []series
	// headers name the cells of each column, which the chart's table shows.
	headers []string
	columns []column
	// The top of the axis is a multiple of leastTop, so that no label has a fraction that cannot occur.
	// axis formats one of its values.
	leastTop float64
	axis     func(float64) string
}

type column struct {
	// values has one for each series.
	values []float64
	cells  []string
	// incomplete marks a column whose true height may be greater.
	incomplete bool
}

func (c column) sum() (sum float64) {
	for _, value := range c.values {
		sum += value
	}
	return sum
}

// top returns the round value at the top of the axis. Its half is round too.
func (c chart) top() float64 {
	highest := c.leastTop
	for _, column := range c.columns {
		highest = max(highest, column.sum())
	}
	magnitude := math.Pow10(int(math.Floor(math.Log10(highest))))
	for _, multiple := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		top := multiple * magnitude
		if steps := top / c.leastTop; top >= highest && math.Abs(steps-math.Round(steps)) < 1e-6 {
			return top
		}
	}
	return 10 * magnitude
}

// box is a rectangle of a column.
type box struct {
	series
	x, y, width, height string
}

// boxes stacks a column's values.
func (c chart) boxes(i int) (boxes []box) {
	const fill = 0.7
	slot, top, y := 100/float64(len(c.columns)), c.top(), 100.0
	for layer, value := range c.columns[i].values {
		if value > 0 {
			height := 100 * value / top
			y -= height
			boxes = append(boxes, box{c.series[layer], percent(slot * (float64(i) + (1-fill)/2)), percent(y), percent(slot * fill), percent(height)})
		}
	}
	return boxes
}

func (c chart) centre(i int) string {
	return percent(100 * (float64(i) + 0.5) / float64(len(c.columns)))
}

func (c chart) peak(i int) string { return percent(100 - 100*c.columns[i].sum()/c.top()) }

func (c chart) tooltip(i int) string {
	lines := []string{c.period.name(i)}
	for n, cell := range c.columns[i].cells {
		lines = append(lines, c.headers[n]+": "+cell)
	}
	return strings.Join(lines, "\n")
}

func percent(value float64) string { return fmt.Sprintf("%.2f%%", value) }

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// row is one measurement. Value and Baseline are in its Unit, and Target is the highest ratio that meets it.
// A row that has a bound and no baseline has the baseline 1, so that its ratio is its value.
type row struct {
	Name     string  `json:"name"`
	Unit     unit    `json:"unit"`
	Value    float64 `json:"value"`
	Baseline float64 `json:"baseline"`
	Ratio    float64 `json:"ratio"`
	Target   float64 `json:"target"`
	// Simulated says that the kubelets and the agents were simulated.
	Simulated bool   `json:"simulated,omitempty"`
	Note      string `json:"note,omitempty"`
}

type unit string

const (
	seconds   unit = "seconds"
	inBytes   unit = "bytes"
	megabytes unit = "MB"
	writes    unit = "writes"
)

func (u unit) format(value float64) string {
	switch {
	case u == inBytes && value < 1<<20:
		return fmt.Sprintf("%.1f KiB", value/(1<<10))
	case u == inBytes:
		return fmt.Sprintf("%.2f MiB", value/(1<<20))
	case u != seconds:
		return fmt.Sprintf("%.4g %s", value, u)
	case value < 1:
		return fmt.Sprintf("%.2f ms", value*1000)
	}
	return fmt.Sprintf("%.2f s", value)
}

// medianRow compares the medians of two sets of samples.
func medianRow(name string, values, baselines []time.Duration, target float64) row {
	return durationRow(name, median(values), median(baselines), target)
}

func durationRow(name string, value, baseline time.Duration, target float64) row {
	return row{Name: name, Unit: seconds, Value: value.Seconds(), Baseline: baseline.Seconds(), Ratio: value.Seconds() / baseline.Seconds(), Target: target}
}

func absoluteRow(name string, value float64, in unit, bound float64) row {
	return row{Name: name, Unit: in, Value: value, Baseline: 1, Ratio: value, Target: bound}
}

func median[T time.Duration | int](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func printTable(rows []row) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "WHAT\tVALUE\tBASELINE\tRATIO\tTARGET\t\t")
	for _, r := range rows {
		name, baseline, ratio, outcome := r.Name, r.Unit.format(r.Baseline), fmt.Sprintf("%.2f", r.Ratio), "met"
		if r.Simulated {
			name += " (simulated)"
		}
		if r.Unit == megabytes || r.Unit == writes {
			baseline, ratio = "-", "-"
		}
		if r.Ratio > r.Target {
			outcome = "MISSED"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%g\t%s\t%s\n", name, r.Unit.format(r.Value), baseline, ratio, r.Target, outcome, r.Note)
	}
	return table.Flush()
}

func writeJSON(rows []row, name string) error {
	encoded, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, append(encoded, '\n'), 0o644)
}

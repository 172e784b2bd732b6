// Bench measures Gatehouse on the local cluster, each row beside its baseline in the same run. It
// prints a table, and writes the same as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// row is one measurement. Value and Baseline are in seconds, and Target is the highest ratio that meets it.
type row struct {
	Name     string  `json:"name"`
	Value    float64 `json:"value"`
	Baseline float64 `json:"baseline"`
	Ratio    float64 `json:"ratio"`
	Target   float64 `json:"target"`
}

// newRow compares the medians of two sets of samples.
func newRow(name string, values, baselines []time.Duration, target float64) row {
	median := func(samples []time.Duration) float64 {
		return slices.Sorted(slices.Values(samples))[len(samples)/2].Seconds()
	}
	r := row{Name: name, Value: median(values), Baseline: median(baselines), Target: target}
	r.Ratio = r.Value / r.Baseline
	return r
}

func main() {
	out := flag.String("out", "bin/bench.json", "where to write the rows")
	local := flag.Bool("local", false, "measure only what needs no cluster")
	flag.Parse()
	if err := run(*out, *local); err != nil {
		log.Fatal(err)
	}
}

func run(out string, local bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	command, err := commandLatency(ctx)
	if err != nil {
		return fmt.Errorf("measuring run_command: %w", err)
	}
	if local {
		return report([]row{command}, out)
	}
	c, err := connect()
	if err != nil {
		return err
	}
	approval, err := c.approvalLatency(ctx)
	if err != nil {
		return fmt.Errorf("measuring approvals: %w", err)
	}
	return report([]row{command, approval}, out)
}

func report(rows []row, out string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "WHAT\tVALUE\tBASELINE\tRATIO\tTARGET\t")
	for _, r := range rows {
		outcome := "met"
		if r.Ratio > r.Target {
			outcome = "MISSED"
		}
		_, _ = fmt.Fprintf(table, "%s\t%.2f ms\t%.2f ms\t%.2f\t%g\t%s\n", r.Name, r.Value*1000, r.Baseline*1000, r.Ratio, r.Target, outcome)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(out, append(encoded, '\n'), 0o644)
}

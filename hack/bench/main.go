// Bench measures Gatehouse on the local cluster, each row beside its baseline in the same run. It
// prints a table, and writes the same as JSON.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// measurementTimeout bounds each measurement.
const measurementTimeout = 45 * time.Minute

type measurement struct {
	name         string
	needsCluster bool
	measure      func(context.Context) ([]row, error)
}

// measurements are ordered so that those which leave the most objects in the cluster come last.
var measurements = []measurement{
	local("command", commandLatency),
	{name: "hidden", measure: largeRepositoryCommand},
	local("search", searchSpeed),
	local("modelproxy", proxiedReply),
	{name: "harnesscall", measure: harnessCalls},
	local("patch", patchSpeed),
	{name: "turn", measure: turnCost},
	{name: "store", measure: storeSpeed},
	{name: "console", measure: consoleSpeed},
	onCluster("approval", cluster.approvalLatency),
	onCluster("start", cluster.shortRuns),
	onCluster("clone", cluster.clonedStarts),
	onCluster("idle", cluster.idleMemory),
	onCluster("batch", cluster.batchSpeed),
	onCluster("waiting", cluster.manyWaiting),
	onCluster("scale", cluster.manyRuns),
}

func local(name string, measure func(context.Context) (row, error)) measurement {
	return measurement{name: name, measure: func(ctx context.Context) ([]row, error) {
		r, err := measure(ctx)
		return []row{r}, err
	}}
}

func onCluster(name string, measure func(cluster, context.Context) ([]row, error)) measurement {
	return measurement{name: name, needsCluster: true, measure: func(ctx context.Context) ([]row, error) {
		c, err := connect()
		if err != nil {
			return nil, err
		}
		return measure(c, ctx)
	}}
}

func main() {
	if filepath.Base(os.Args[0]) == harnessProgram {
		if err := beHarness(os.Args[1:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	out := flag.String("out", "bin/bench.json", "where to write the rows")
	local := flag.Bool("local", false, "measure only what needs no cluster")
	only := flag.String("only", "", "measure only these `names`, separated by commas")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	chosen, err := choose(*only, *local)
	if err != nil {
		log.Fatal(err)
	}
	// What was measured before a failure is still reported.
	rows, err := run(chosen)
	if err := errors.Join(err, printTable(rows), writeJSON(rows, *out)); err != nil {
		log.Fatal(err)
	}
}

func choose(only string, local bool) ([]measurement, error) {
	var names []string
	for _, m := range measurements {
		if !local || !m.needsCluster {
			names = append(names, m.name)
		}
	}
	wanted := names
	if only != "" {
		wanted = strings.Split(only, ",")
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("-only names %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(measurements), func(m measurement) bool { return !slices.Contains(wanted, m.name) }), nil
}

func run(chosen []measurement) (rows []row, _ error) {
	for _, m := range chosen {
		log.Println("Measuring", m.name)
		ctx, cancel := context.WithTimeout(context.Background(), measurementTimeout)
		measured, err := m.measure(ctx)
		cancel()
		if err != nil {
			return rows, fmt.Errorf("measuring %s: %w", m.name, err)
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

//go:build linux

// Command chaos runs agents on the local cluster under a seeded schedule of faults, and checks from
// outside that nothing was lost and nothing ran twice. hack/chaos.sh starts it. See docs/development/chaos.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

const evidenceFile = "bin/chaos.json"

func main() {
	seed := flag.Uint64("seed", rand.Uint64N(1e6), "the `number` that the schedule follows from")
	faults := flag.Int("faults", 200, "how many faults must hit")
	short := flag.Bool("short", false, "inject only a few faults, of the quick kinds")
	publishing := flag.Bool("publishing", false, "run only a few runs that open pull requests")
	harnessOnly := flag.Bool("harness", false, "run only a few runs that a harness drives")
	broken := flag.Bool("broken", false, "run an agent that repeats an interrupted call, which must fail")
	network := flag.String("network", "", "the `file` of the node's network namespace")
	flag.Parse()
	log.SetFlags(log.Ltime)

	plan := schedule.Full(*seed, *faults)
	switch {
	case flag.NArg() > 0 || *faults < 1 || *network == "":
		log.Fatal("chaos: run this as: make chaos [SEED=NUMBER] [FAULTS=NUMBER], with at least one fault")
	case *broken:
		plan = schedule.Broken()
	case *publishing:
		plan = schedule.OnlyPublishing(*seed)
	case *harnessOnly:
		plan = schedule.OnlyHarness(*seed)
	case *short:
		plan = schedule.Short(*seed)
	}
	log.Printf("Seed %d: %d runs", *seed, len(plan.Runs))
	if err := run(plan, *network); err != nil {
		log.Fatalf("chaos: seed %d failed:\n%v", *seed, err)
	}
	fmt.Printf("Seed %d: every promise held.\n", *seed)
}

func run(plan schedule.Schedule, network string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	c, err := connect()
	if err != nil {
		return fmt.Errorf("reaching the local cluster: %w", err)
	}
	evidence, err := newHarness(c, plan).play(ctx, network)
	if err != nil {
		return err
	}
	saved, err := json.MarshalIndent(evidence, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(evidenceFile, saved, 0o644); err != nil {
		return fmt.Errorf("saving the evidence: %w", err)
	}
	hits := countHits(evidence)
	hits.print(os.Stdout)
	summarise(os.Stdout, evidence)
	fmt.Printf("It took %s. The evidence is in %s.\n", time.Since(began).Round(time.Second), evidenceFile)
	if faults := append(check.Violations(evidence), hits.shortfalls(plan)...); len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n"))
	}
	return nil
}

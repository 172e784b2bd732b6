package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/shell"
)

const readOnlyPolicy = `{
	"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ToolPolicy", "metadata": {"name": "corpus"},
	"spec": {"profile": "coding", "commands": {"default": "approve", "rules": [{"readOnly": true, "action": "allow"}]}}
}`

func readOnlyGate() (*policy.Gate, error) {
	gate, err := policy.LoadGate([]json.RawMessage{json.RawMessage(readOnlyPolicy)}, false)
	if err != nil {
		return nil, fmt.Errorf("loading the policy: %w", err)
	}
	return gate, nil
}

// Each command has one outcome. A command that needs approval and has a part that cannot be analysed counts as
// unparseable, whichever part decided.
const (
	allowed = iota
	asked
	blocked
	unparseable
)

var outcomeNames = [...]string{"allowed", "asked", "blocked", "unparseable"}

type result struct{ command, part string }

// results are the commands of each outcome.
type results [len(outcomeNames)][]result

func judge(gate *policy.Gate, calls []policy.Call) results {
	var all results
	for _, call := range calls {
		verdict, command := gate.Judge(call), commandOf(call)
		outcome := asked
		switch {
		case verdict.Action == v1alpha1.ActionAllow:
			outcome = allowed
		case verdict.Action == v1alpha1.ActionBlock:
			outcome = blocked
		case len(shell.Analyze(command).Unknowns) > 0:
			outcome = unparseable
		}
		all[outcome] = append(all[outcome], result{command, verdict.Part})
	}
	return all
}

func (all results) shares() string {
	total := 0
	for _, some := range all {
		total += len(some)
	}
	var out strings.Builder
	for outcome, some := range all {
		fmt.Fprintf(&out, "  %-12s %6d %6.2f%%\n", outcomeNames[outcome], len(some), 100*float64(len(some))/float64(total))
	}
	return out.String()
}

// sample lists up to n commands of each outcome: the outcome, the deciding part and the command. Both
// are quoted, so that each takes one line and none can steer a terminal.
func (all results) sample(n int, seed uint64) string {
	var out strings.Builder
	for outcome, some := range all {
		order := rand.New(rand.NewPCG(seed, 0)).Perm(len(some))
		for _, i := range order[:min(n, len(some))] {
			fmt.Fprintf(&out, "%s\t%q\t%q\n", outcomeNames[outcome], some[i].part, some[i].command)
		}
	}
	return out.String()
}

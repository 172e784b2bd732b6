package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"gatehouse.dev/gatehouse/internal/policy"
)

const rounds = 15

// cost is the time that one command takes, on average.
type cost struct{ judging, parsing time.Duration }

func (c cost) String() string {
	return fmt.Sprintf("  judging takes %.2f times as long as only parsing (%v and %v a command)",
		float64(c.judging)/float64(c.parsing), c.judging, c.parsing)
}

// measure alternates between judging and parsing and keeps the fastest round of each, so that other
// work on the machine weighs on neither. One parser is reused, which is the fastest way to parse.
func measure(gate *policy.Gate, calls []policy.Call) cost {
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash))
	var judging, parsing []time.Duration
	for range rounds {
		judging = append(judging, timeEach(calls, func(call policy.Call) { gate.Judge(call) }))
		parsing = append(parsing, timeEach(calls, func(call policy.Call) {
			_, _ = parser.Parse(strings.NewReader(commandOf(call)), "") // a syntax error takes time too
		}))
	}
	return cost{slices.Min(judging), slices.Min(parsing)}
}

func timeEach(calls []policy.Call, do func(policy.Call)) time.Duration {
	runtime.GC()
	start := time.Now()
	for _, call := range calls {
		do(call)
	}
	return time.Since(start) / time.Duration(len(calls))
}

package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"time"
)

const (
	turnSamples = 15
	// fullTokens is where sampling begins. The samples end shortly before the next compaction.
	fullTokens = 84_000
)

// turnCost compares the agent's own time for a turn, and its heap, about turn 1,000 and about turn
// 100, with a 128,000-token window equally full. It needs no cluster.
func turnCost(ctx context.Context) ([]row, error) {
	old, err := startRun(ctx)
	if err != nil {
		return nil, err
	}
	defer old.stop()
	if err := old.fillAfter(60); err != nil {
		return nil, err
	}
	earlyHeap := heap()
	if err := old.fillAfter(970); err != nil {
		return nil, err
	}
	lateHeap := heap()

	// A second run stands for turn 100, so that the two take turns under the same load.
	young, err := startRun(ctx)
	if err != nil {
		return nil, err
	}
	defer young.stop()
	if err := young.fillAfter(60); err != nil {
		return nil, err
	}
	times := map[*pacedRun][]time.Duration{}
	for range turnSamples {
		for _, r := range []*pacedRun{old, young} {
			if err := r.next(); err != nil {
				return nil, err
			}
			if r.last.tokens < fullTokens {
				return nil, fmt.Errorf("turn %d was compacted among the samples; lower fullTokens", r.turn)
			}
			times[r] = append(times[r], r.last.took)
		}
	}
	log.Printf("turn: sampled up to turn %d with %d tokens, and up to turn %d with %d", old.turn, old.last.tokens, young.turn, young.last.tokens)
	return []row{
		medianRow("turn 1,000 / turn 100", times[old], times[young], 1.5),
		{Name: "heap at turn 1,000 / at turn 100", Unit: inBytes, Value: lateHeap, Baseline: earlyHeap, Ratio: lateHeap / earlyHeap, Target: 1.1},
	}, nil
}

// fillAfter goes on to the first compaction after a turn, and from there until the window is full.
func (r *pacedRun) fillAfter(turn int) error {
	for compacted := false; !compacted || r.last.tokens < fullTokens; {
		before := r.last.tokens
		if err := r.next(); err != nil {
			return err
		}
		compacted = compacted || r.turn > turn && r.last.tokens < before
	}
	return nil
}

func heap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

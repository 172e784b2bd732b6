// Package prefilter finds the lines of a text that a regular expression may match.
//
// It is our own because package regexp alone is from 6 to several hundred times slower (see BenchmarkFilter),
// and because coregex, a faster engine, misses lines that package regexp matches.
package prefilter

import (
	"bytes"
	"iter"
	"regexp/syntax"
	"slices"
)

// MaxNeedle is the length of the longest string that Passes looks for.
const MaxNeedle = 64

// Filter passes every line that matches, and few others. It is not safe for concurrent use.
type Filter struct {
	// probes look for strings such that every match contains at least one of them.
	probes    []probe
	automaton *automaton
	// byProbes is set if the probes are estimated to be faster than the automaton.
	byProbes bool
}

// New returns the filter of an expression that was parsed as package regexp does.
func New(expression *syntax.Regexp) Filter {
	f, found := Filter{automaton: newAutomaton(expression)}, required(expression)
	f.byProbes = found != nil && (f.automaton == nil || found.cost() < automatonCost)
	for _, n := range found {
		at := n.rarest()
		f.probes = append(f.probes, probe{n, at, n.text[at]})
		if b := n.text[at]; n.fold && 'a' <= b && b <= 'z' {
			f.probes = append(f.probes, probe{n, at, b - 'a' + 'A'})
		}
	}
	return f
}

// Lines yields the offset and the text, without its newline, of each line that may hold a match.
func (f Filter) Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		nextHits := make([]int, len(f.probes))
		for from := 0; from < len(text); {
			at := f.next(text, from, nextHits)
			if at == len(text) {
				return
			}
			start := from + bytes.LastIndexByte(text[from:at], '\n') + 1
			line, _, _ := bytes.Cut(text[start:], []byte("\n"))
			from = min(start+len(line)+1, len(text))
			if f.byProbes && f.automaton != nil && f.automaton.index(text[start:from]) < 0 {
				continue
			}
			if !yield(start, line) {
				return
			}
		}
	}
}

// next returns an offset in the next candidate line, or the length of text. nextHits caches the next hit
// of each probe, so that a probe passes over the text only once.
func (f Filter) next(text []byte, from int, nextHits []int) int {
	switch {
	case f.byProbes:
		for i, p := range f.probes {
			if nextHits[i] <= from {
				nextHits[i] = p.index(text, from)
			}
		}
		return slices.Min(nextHits)
	case f.automaton == nil:
		return from
	}
	if at := f.automaton.index(text[from:]); at >= 0 {
		return from + at
	}
	return len(text)
}

// Passes reports whether a piece of a line contains a string that a match needs. It is true if no such string is known.
func (f Filter) Passes(text []byte) bool {
	for _, p := range f.probes {
		if p.index(text, 0) < len(text) {
			return true
		}
	}
	return len(f.probes) == 0
}

// probe looks for a needle by its rarest byte, as bytes.IndexByte runs at the speed of memory.
type probe struct {
	needle
	offset int
	rare   byte
}

// index returns where the needle next starts, or the length of text.
func (p probe) index(text []byte, from int) int {
	for last := len(text) - len(p.text); from <= last; from++ {
		skip := bytes.IndexByte(text[from+p.offset:last+p.offset+1], p.rare)
		if skip < 0 {
			break
		}
		from += skip
		if p.starts(text[from:]) {
			return from
		}
	}
	return len(text)
}

func (n needle) starts(text []byte) bool {
	for i, b := range text[:len(n.text)] {
		if n.fold && 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b != n.text[i] {
			return false
		}
	}
	return true
}

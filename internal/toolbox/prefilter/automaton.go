package prefilter

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// maxProgram limits the instructions of an expression, and so the time to compute a transition.
	maxProgram = 5000
	// maxCacheBytes limits an automaton's memory. Past the limit, the automaton drops all cached states.
	maxCacheBytes = 2 << 20
	rowSize       = 256
)

// state is the index at which a row of automaton.next starts, or unknown, or matched.
type state int32

const (
	lineStart state = 0
	unknown   state = -1
	matched   state = -2
)

// automaton is a lazily built DFA. Package regexp advances every thread of its NFA for each byte.
// The automaton does that once for each state and byte, and afterwards looks the transition up.
type automaton struct {
	program *syntax.Prog
	// next has a row for each state, which gives the next state for each byte. Transitions on non-ASCII characters are in wide.
	next       []state
	wide       map[wideStep]state
	positions  []position
	states     map[position]state
	cacheBytes int
}

type wideStep struct {
	from state
	r    rune
}

// position is the set of NFA threads that a state stands for.
type position struct {
	// threads are the instructions that wait for the next character, sorted, in four bytes each.
	threads string
	// before is 'a' after a word character, ' ' after any other character, and -1 at the start of a line.
	before rune
}

// newAutomaton returns nil for an expression that is too large.
func newAutomaton(expression *syntax.Regexp) *automaton {
	program, err := syntax.Compile(expression.Simplify())
	if err != nil || len(program.Inst) > maxProgram {
		return nil
	}
	a := &automaton{program: program}
	a.reset()
	return a
}

func (a *automaton) reset() {
	*a = automaton{program: a.program, next: a.next[:0], wide: map[wideStep]state{}, states: map[position]state{}}
	a.stateOf(position{before: -1})
}

// index returns an offset in the first line that may match, or -1. The offset may be that of the line's newline.
func (a *automaton) index(text []byte) int {
	current := lineStart
	for at := 0; ; {
		current, at = run(a.next, current, text, at)
		if at == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[at:])
		current = a.step(current, r)
		if current == matched {
			return at
		}
		at += size
	}
	if current == lineStart {
		return -1
	}
	if end := a.step(current, '\n'); end == matched {
		return len(text) - 1
	}
	return -1
}

// run follows cached transitions until one is unknown or matches. Nearly all the time is spent here.
func run(next []state, current state, text []byte, at int) (state, int) {
	for ; at < len(text); at++ {
		following := next[int(current)+int(text[at])]
		if following < 0 {
			break
		}
		current = following
	}
	return current, at
}

func (a *automaton) step(from state, r rune) state {
	if r < utf8.RuneSelf {
		if to := a.next[int(from)+int(r)]; to != unknown {
			return to
		}
	} else if to, known := a.wide[wideStep{from, r}]; known {
		return to
	}
	p := a.positions[from/rowSize]
	if a.cacheBytes > maxCacheBytes {
		a.reset()
		from = a.stateOf(p)
	}
	to := a.computeStep(p, r)
	if r < utf8.RuneSelf {
		a.next[int(from)+int(r)] = to
	} else {
		a.wide[wideStep{from, r}] = to
		a.cacheBytes += 32
	}
	return to
}

func (a *automaton) computeStep(p position, r rune) state {
	// A carriage return may be part of the line's ending, so also try to end the line there.
	if r == '\n' || r == '\r' {
		if _, matches := a.advance(p, -1); matches {
			return matched
		}
	}
	if r == '\n' {
		return lineStart
	}
	threads, matches := a.advance(p, r)
	if matches {
		return matched
	}
	slices.Sort(threads)
	var encoded []byte
	for _, pc := range slices.Compact(threads) {
		encoded = binary.LittleEndian.AppendUint32(encoded, pc)
	}
	if syntax.IsWordChar(r) {
		return a.stateOf(position{string(encoded), 'a'})
	}
	return a.stateOf(position{string(encoded), ' '})
}

// advance returns the threads that accept r, or reports that a thread matches before r. r is -1 at the end of a line.
func (a *automaton) advance(p position, r rune) (threads []uint32, matches bool) {
	// A match may start anywhere.
	pending := []uint32{uint32(a.program.Start)}
	for encoded := range slices.Chunk([]byte(p.threads), 4) {
		pending = append(pending, binary.LittleEndian.Uint32(encoded))
	}
	seen := make([]bool, len(a.program.Inst))
	for i := 0; i < len(pending); i++ {
		if seen[pending[i]] {
			continue
		}
		seen[pending[i]] = true
		switch inst := &a.program.Inst[pending[i]]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(p.before, r) == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	return threads, false
}

func (a *automaton) stateOf(p position) state {
	s, known := a.states[p]
	if !known {
		s = state(len(a.next))
		a.states[p], a.positions = s, append(a.positions, p)
		for range rowSize {
			a.next = append(a.next, unknown)
		}
		a.cacheBytes += 4*rowSize + len(p.threads)
	}
	return s
}

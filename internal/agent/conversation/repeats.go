package conversation

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	// The model is warned once warnAt turns have had the same outcome, and the run fails at stopAt.
	warnAt, stopAt = 3, 5
	// pollFactor multiplies both thresholds for a call that sleeps, as such a call is probably polling.
	pollFactor = 10
	// maxOutcomes bounds how many different outcomes are remembered.
	maxOutcomes = 256
)

var (
	// incidental matches what differs between two runs of one failure: times, durations, addresses and temporary names.
	incidental = regexp.MustCompile(`\d+:\d\d(:\d\d)?[.,]\d+|\d+:\d\d:\d\d|(\d+[hm])*\d+(\.\d+)? ?([nuµm]?s|secs?|(milli)?seconds?)\b|0x[0-9a-f]{6,}|/tmp/[\w.-]+`)
	sleeps     = regexp.MustCompile(`(\b|\\n)sleep\b`)
)

// Repeat is a call that keeps getting the same result. It is zero until the model should be warned.
type Repeat struct {
	Call   journal.ToolCall
	Times  int
	Failed bool
	// Fatal says that the warnings have not helped, and the run must fail.
	Fatal bool
}

// repeats counts the outcomes that recur with no progress between them. Progress is a new outcome, or a
// successful call that could have changed something.
type repeats struct {
	// failures has a key for every outcome seen. The value counts the turns with that failure since the last progress.
	failures map[outcomeKey]int
	// successes counts the turns with each successful outcome since the last failure or other progress.
	successes map[outcomeKey]int
	turn      []outcome
}

// outcomeKey is a digest of a call and its result.
type outcomeKey [sha256.Size]byte

type outcome struct {
	call   journal.ToolCall
	key    outcomeKey
	failed bool
}

func (r *repeats) add(call journal.ToolCall, result journal.Entry) {
	arguments, output := call.Arguments, result.Text
	if args, err := tool.ParseArgs([]byte(arguments)); err == nil {
		arguments = tool.Digest(args)
	}
	if result.IsError {
		output = incidental.ReplaceAllString(output, "")
	}
	key := sha256.Sum256(fmt.Append(nil, call.Name, "\x00", arguments, "\x00", output))
	r.turn = append(r.turn, outcome{call: call, key: key, failed: result.IsError})
}

// endTurn counts a turn's outcomes together, so that their order and duplicates among them do not matter.
func (r *repeats) endTurn() (worst Repeat) {
	turn := r.turn
	r.turn = nil
	if r.failures == nil || len(r.failures) > maxOutcomes {
		r.failures, r.successes = map[outcomeKey]int{}, map[outcomeKey]int{}
	}
	r.resetCounts(turn)
	slices.SortFunc(turn, func(a, b outcome) int { return strings.Compare(a.call.ID, b.call.ID) })
	counted := map[outcomeKey]bool{}
	for _, o := range turn {
		if counted[o.key] {
			continue
		}
		counted[o.key] = true
		if repeat := r.count(o); repeat.Fatal || worst.Times == 0 {
			worst = repeat
		}
	}
	return worst
}

// resetCounts resets the counts of the repeats that a turn interrupts.
func (r *repeats) resetCounts(turn []outcome) {
	hasNew := slices.ContainsFunc(turn, func(o outcome) bool {
		_, seen := r.failures[o.key]
		return !seen
	})
	hasEffect := slices.ContainsFunc(turn, outcome.mayHaveEffect)
	if hasNew || hasEffect {
		for key := range r.failures {
			r.failures[key] = 0
		}
	}
	switch {
	case hasNew || slices.ContainsFunc(turn, func(o outcome) bool { return o.failed }):
		clear(r.successes)
	case hasEffect: // A call does not reset its own count.
		maps.DeleteFunc(r.successes, func(key outcomeKey, _ int) bool {
			return !slices.ContainsFunc(turn, func(o outcome) bool { return o.key == key && o.mayHaveEffect() })
		})
	}
}

// count increments an outcome's count. It returns a zero Repeat unless the model should be warned or stopped.
func (r *repeats) count(o outcome) Repeat {
	counts := r.failures
	if !o.failed {
		r.failures[o.key] = 0
		counts = r.successes
	}
	counts[o.key]++
	times, factor := counts[o.key], 1
	if sleeps.MatchString(o.call.Arguments) && !o.isBuiltin(tool.Read, tool.Write) {
		factor = pollFactor
	}
	// A call that may have an effect each time gets one warning, and never ends the run.
	if times < warnAt*factor || times > warnAt*factor && o.mayHaveEffect() {
		return Repeat{}
	}
	return Repeat{Call: o.call, Times: times, Failed: o.failed, Fatal: times >= stopAt*factor}
}

// mayHaveEffect reports whether the call succeeded, and could change something more each time that it is made.
func (o outcome) mayHaveEffect() bool {
	idempotent := o.isBuiltin(tool.Read) || o.call.Name == tool.WriteFile || o.call.Name == tool.CreateDirectory
	return !o.failed && !idempotent
}

func (o outcome) isBuiltin(categories ...tool.Category) bool {
	return slices.ContainsFunc(tool.Builtin(), func(t tool.Tool) bool { return t.Name == o.call.Name && slices.Contains(categories, t.Category) })
}

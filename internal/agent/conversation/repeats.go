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
	// A repeat is pointed out from the warnAt-th turn that has it, and ends the run at the stopAt-th.
	warnAt, stopAt = 3, 5
	// pollFactor multiplies both for a call that sleeps, as it waits for the world to change.
	pollFactor = 10
	// maxOutcomes bounds how many different outcomes are remembered.
	maxOutcomes = 256
)

var (
	// incidental matches what differs between two runs of one failure: times, durations, addresses and temporary names.
	incidental = regexp.MustCompile(`\d+:\d\d(:\d\d)?[.,]\d+|\d+:\d\d:\d\d|(\d+[hm])*\d+(\.\d+)? ?([nuµm]?s|secs?|(milli)?seconds?)\b|0x[0-9a-f]{6,}|/tmp/[\w.-]+`)
	sleeps     = regexp.MustCompile(`(\b|\\n)sleep\b`)
)

// Repeat is a call that keeps getting the same result. It is zero while that is not worth a word.
type Repeat struct {
	Call   journal.ToolCall
	Times  int
	Failed bool
	// Hopeless says that the model has been told, to no avail.
	Hopeless bool
}

// repeats counts the outcomes that recur with no progress between them. Progress is an outcome that
// is new, or a success of a call that could have changed something.
type repeats struct {
	// failures has each outcome seen, and for how many turns it has failed since the last progress.
	failures map[outcomeKey]int
	// successes has for how many turns an outcome has recurred since the last failure or other progress.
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

func (r *repeats) note(call journal.ToolCall, result journal.Entry) {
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

// endTurn weighs a turn's outcomes together, so that neither their order nor twins among them matter.
func (r *repeats) endTurn() (worst Repeat) {
	turn := r.turn
	r.turn = nil
	if r.failures == nil || len(r.failures) > maxOutcomes {
		r.failures, r.successes = map[outcomeKey]int{}, map[outcomeKey]int{}
	}
	r.restartCounts(turn)
	slices.SortFunc(turn, func(a, b outcome) int { return strings.Compare(a.call.ID, b.call.ID) })
	counted := map[outcomeKey]bool{}
	for _, o := range turn {
		if counted[o.key] {
			continue
		}
		counted[o.key] = true
		if repeat := r.count(o); repeat.Hopeless || worst.Times == 0 {
			worst = repeat
		}
	}
	return worst
}

// restartCounts forgets the repeats that a turn interrupts.
func (r *repeats) restartCounts(turn []outcome) {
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
	case hasEffect: // a call does not interrupt its own repeats
		maps.DeleteFunc(r.successes, func(key outcomeKey, _ int) bool {
			return !slices.ContainsFunc(turn, func(o outcome) bool { return o.key == key && o.mayHaveEffect() })
		})
	}
}

// count adds a turn to an outcome's count, and returns the repeat if the model is to hear of it.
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
	// A call that may have an effect each time is pointed out once, and never ends the run.
	if times < warnAt*factor || times > warnAt*factor && o.mayHaveEffect() {
		return Repeat{}
	}
	return Repeat{Call: o.call, Times: times, Failed: o.failed, Hopeless: times >= stopAt*factor}
}

// mayHaveEffect reports whether the call succeeded, and could change something more each time that it is made.
func (o outcome) mayHaveEffect() bool {
	idempotent := o.isBuiltin(tool.Read) || o.call.Name == tool.WriteFile || o.call.Name == tool.CreateDirectory
	return !o.failed && !idempotent
}

func (o outcome) isBuiltin(categories ...tool.Category) bool {
	return slices.ContainsFunc(tool.Builtin(), func(t tool.Tool) bool { return t.Name == o.call.Name && slices.Contains(categories, t.Category) })
}

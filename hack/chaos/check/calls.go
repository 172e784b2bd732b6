package check

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// What the model is told of a call that has no receipt.
const (
	Interrupted = "The call was interrupted"
	Rejected    = "A person rejected this call"
	Expired     = "before the request expired"
	cancelled   = "this call was cancelled"
	// Blocked is the message of the policy's rule.
	Blocked = "This effect is forbidden"
)

// checkEffects checks that a call had at most one effect, and only if the policy or a person allowed it.
func (c *checker) checkEffects(call schedule.Call) {
	effects, answers := c.observationsOf(call.ID, schedule.Acting), c.answers(call.ID)
	if len(effects) > 1 {
		c.fail("the effect of call %s happened %d times", call.ID, len(effects))
	}
	for _, effect := range effects {
		switch {
		case call.Verdict == schedule.Block:
			c.fail("call %s had its effect, though the policy blocks it", call.ID)
		case call.Verdict == schedule.Allow:
		case len(answers) == 0 || answers[0].Answer == schedule.Reject:
			c.fail("call %s had its effect without an approval", call.ID)
		case effect.Time.Before(answers[0].Sent):
			c.fail("call %s had its effect before its approval", call.ID)
		case effect.Edited != (answers[0].Answer == schedule.Edit):
			c.fail("call %s ran with other arguments than were approved", call.ID)
		case slices.ContainsFunc(c.cancellations(), func(d Decision) bool { return d.Accepted.Before(answers[0].Sent) }):
			c.fail("call %s had its effect, though the run was cancelled before its approval", call.ID)
		}
	}
}

// checkQuestion checks that a person was asked at most once, and that at most one decision was accepted.
func (c *checker) checkQuestion(call schedule.Call) {
	switch asked := len(filter(c.Questions, func(id string) bool { return id == call.ID })); {
	case asked > 1:
		c.fail("call %s was asked about %d times", call.ID, asked)
	case asked == 1 && call.Verdict != schedule.Ask:
		c.fail("call %s was asked about, though the policy's verdict is %s", call.ID, call.Verdict)
	}
	if answers := c.answers(call.ID); len(answers) > 1 {
		c.fail("%d decisions on call %s were accepted", len(answers), call.ID)
	}
}

// checkResult checks that the model was told what really became of a call. A run may end before it is told anything.
func (c *checker) checkResult(call schedule.Call) {
	result, told := c.Results()[call.ID]
	if !told {
		return
	}
	expect := func(words, what string) {
		if !strings.Contains(result, words) {
			c.fail("%s of call %s did not reach the model, which was told %q", what, call.ID, result)
		}
	}
	effects, answers := c.observationsOf(call.ID, schedule.Acting), c.answers(call.ID)
	if len(effects) == 0 && len(c.cancellations()) > 0 && strings.Contains(result, cancelled) {
		return // a cancellation overrides any decision
	}
	if len(answers) > 0 {
		expect(answers[0].Comment, "the comment on the decision")
	}
	switch {
	case call.Verdict == schedule.Block:
		expect(Blocked, "the refusal")
	case call.Verdict == schedule.Ask && len(answers) == 0 && c.ShortTimeout:
		expect(Expired, "the expiry")
	case call.Verdict == schedule.Ask && len(answers) == 0:
		c.fail("the run went past call %s with no decision; the model was told %q", call.ID, result)
	case call.Verdict == schedule.Ask && answers[0].Answer == schedule.Reject:
		expect(Rejected, "the rejection")
	case strings.Contains(result, Interrupted):
		if !slices.ContainsFunc(c.Hits, func(h Hit) bool { return c.couldInterrupt(h, call) }) {
			c.fail("call %s was reported as interrupted, though no fault caught it in flight", call.ID)
		}
	case len(effects) > 0:
		expect(effects[len(effects)-1].Receipt, "the receipt")
	default:
		c.fail("call %s was cleared to run and had no effect; the model was told %q", call.ID, result)
	}
}

// couldInterrupt reports whether a fault can have ended the agent between a call's intent and its result.
func (c *checker) couldInterrupt(h Hit, call schedule.Call) bool {
	seen := filter(c.Observations, func(s Observation) bool { return s.Agent == h.Agent })
	switch {
	case !h.Kind.EndsPod() || len(seen) == 0 || seen[len(seen)-1].Turn != call.Turn:
		return false
	case h.Kind != schedule.KillAgent:
		return true // the agent goes on for a moment
	default:
		inFlight := slices.Contains([]schedule.Moment{schedule.Intended, schedule.Acting, schedule.Executed}, h.Moment)
		return inFlight && (h.Call == call.ID || c.Parallel)
	}
}

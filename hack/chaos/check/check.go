package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// LeaseOver is how long after losing the gateway an agent may be seen to start a call: its lease, and time to sync the intent.
const LeaseOver = gatewayrpc.Lease + 3*time.Second

// Violations returns a line for each broken promise.
func Violations(e Evidence) []string {
	var all []string
	for _, run := range e.Runs {
		c := checker{Run: run, others: e.Runs}
		for _, call := range run.Calls {
			c.checkEffects(call)
			c.checkQuestion(call)
			c.checkResult(call)
		}
		if run.Publication != nil {
			c.checkPublication()
		}
		c.checkHistory()
		c.checkOneAgent()
		c.checkLease()
		c.checkEnd()
		all = append(all, c.found...)
	}
	for _, object := range e.AfterEnd {
		all = append(all, object+" is left after its run has ended")
	}
	for _, object := range e.AfterDeletion {
		all = append(all, object+" is left after its run was deleted")
	}
	return all
}

type checker struct {
	*Run
	others []*Run
	found  []string
}

func (c *checker) fail(format string, args ...any) {
	c.found = append(c.found, c.Name+": "+fmt.Sprintf(format, args...))
}

// checkHistory checks that the model's past never changes, and that no turn is paid for twice without need.
func (c *checker) checkHistory() {
	told, reached, repeats := map[string]string{}, Observation{}, 0
	for _, s := range c.Observations {
		if s.Moment == schedule.Thinking {
			switch {
			case s.Turn < reached.Turn, s.Turn == reached.Turn && reached.Moment != schedule.Thinking:
				c.fail("turn %d was requested again after the agent had acted on it", s.Turn)
			case s.Turn == reached.Turn:
				repeats++
			}
			for _, call := range c.Calls {
				if before, known := told[call.ID]; known && s.Results[call.ID] != before {
					c.fail("the result of call %s was lost or changed: %q became %q", call.ID, before, s.Results[call.ID])
				}
			}
			told = s.Results
		}
		if s.Turn >= reached.Turn {
			reached = s
		}
	}
	if causes := filter(c.Hits, func(h Hit) bool { return h.Kind.EndsPod() || h.Kind == schedule.DropStream }); repeats > len(causes) {
		c.fail("%d requests to the model were repeated, and only %d faults could have lost a reply", repeats, len(causes))
	}
}

func (c *checker) checkOneAgent() {
	var agents []string
	for _, s := range c.Observations {
		if i := slices.Index(agents, s.Agent); i < 0 {
			agents = append(agents, s.Agent)
		} else if i < len(agents)-1 {
			c.fail("two agents were at work: %s went on after %s had begun", s.Agent, agents[len(agents)-1])
			return
		}
	}
	if len(agents) > 1 && !c.Persistent {
		c.fail("it has no persistence, and was started again")
	}
}

// hitsAffectingRun returns the faults that were aimed at the run, and the faults that affect every run.
func (c *checker) hitsAffectingRun() (hits []Hit) {
	for _, other := range c.others {
		hits = append(hits, filter(other.Hits, func(h Hit) bool { return other == c.Run || h.Kind.HitsAll() })...)
	}
	return hits
}

func (c *checker) checkLease() {
	for _, h := range c.hitsAffectingRun() {
		if !slices.Contains([]schedule.Kind{schedule.LongAPI, schedule.LongManagers, schedule.LongCut}, h.Kind) {
			continue
		}
		for _, s := range c.At(schedule.Intended) {
			if s.Time.After(h.From.Add(LeaseOver)) && s.Time.Before(h.Until) && (h.Kind.HitsAll() || s.Agent == h.Agent) {
				c.fail("call %s began without a lease, %s into %s", s.Call, s.Time.Sub(h.From).Round(time.Second), h.Kind)
			}
		}
	}
}

func (c *checker) checkEnd() {
	switch c.Phase {
	case v1alpha1.RunSucceeded:
		if told := len(c.Results()); told != len(c.Calls) {
			c.fail("it claims success, but the model has the results of only %d of its %d calls", told, len(c.Calls))
		}
	case v1alpha1.RunCancelled:
		if len(c.cancellations()) == 0 {
			c.fail("it ended as cancelled, and nobody had cancelled it")
		}
	case v1alpha1.RunFailed:
		lostPod := !c.Persistent && c.hitBy(schedule.Kind.EndsPod) && (c.Reason == v1alpha1.ReasonPodLost || c.Reason == v1alpha1.ReasonPodFailed)
		full := c.Reason == v1alpha1.ReasonVolumeFull && c.hitBy(func(k schedule.Kind) bool { return k == schedule.FillVolume })
		unanswered := c.Reason == v1alpha1.ReasonUnanswered &&
			slices.ContainsFunc(slices.Collect(maps.Values(c.Results())), func(result string) bool { return strings.Contains(result, Expired) })
		rejected := c.Reason == v1alpha1.ReasonPublishingRejected && c.publicationDecision().Answer == schedule.Reject
		if !lostPod && !full && !unanswered && !rejected {
			c.fail("it failed as %s, which no fault explains", c.Reason)
		}
	default:
		c.fail("it did not end, and is %s (%s)", c.Phase, c.Reason)
	}
}

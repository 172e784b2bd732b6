package harness

import (
	"context"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
)

const unmadeCall = dispatch.ErrorPrefix + "The harness did not pass this call on to the run's tools, so it did not run there."

// call is a call of one of the run's tools in a journalled turn.
type call struct {
	// id is TURN.N.
	id string
	// ran says that the call was handed to the loop, and delivered that the program was still waiting when the result came.
	ran, delivered bool
}

// result is what the model is told of a call.
type result struct {
	text    string
	isError bool
}

// expectCalls lets the program make a turn's calls. made has them as the model wrote them, and journalled as the journal has them.
func (p *process) expectCalls(made []model.Call, journalled []journal.ToolCall) {
	p.latest = nil
	seen := map[string]bool{"": true}
	for i, m := range made {
		if seen[m.ID] || !strings.HasPrefix(m.Name, p.adapter.ToolPrefix) {
			continue
		}
		c := &call{id: journalled[i].ID}
		seen[m.ID], p.calls[m.ID], p.latest = true, c, append(p.latest, c)
		p.results.Store(c.id, nil)
	}
}

// callTool returns the result of the call that has a provider's ID, and first runs the call if it is open.
// request ends if the program stops waiting, which does not stop the call.
func (p *process) callTool(ctx, request context.Context, providerID string) (result, error) {
	c, known := p.calls[providerID]
	if !known {
		why := fmt.Sprintf("the model made no call of the run's tools with the ID %.64q", providerID)
		return result{text: dispatch.ErrorPrefix + "Nothing ran, as " + why + ".", isError: true}, p.recordRefusal(why)
	}
	if _, exists := p.resultOf(c); !exists {
		starting := []*call{c}
		if p.session.Spec.ParallelToolCalls { // A program makes its calls one by one.
			starting = p.latest
		}
		var ids []string
		for _, c := range starting {
			c.ran, ids = true, append(ids, c.id)
		}
		if err := p.loop.RunCalls(ctx, ids); err != nil {
			return result{}, err
		}
	}
	if p.state().Step == conversation.NotDone {
		return result{}, errStop
	}
	c.delivered = c.delivered || request.Err() == nil
	found, _ := p.resultOf(c)
	return found, nil
}

func (p *process) resultOf(c *call) (result, bool) {
	value, _ := p.results.Load(c.id)
	found, exists := value.(result)
	return found, exists
}

// closeUnmadeCalls gives a result to each call that the program has passed over, such as one of its own tools.
func (p *process) closeUnmadeCalls() error {
	for _, open := range p.state().Open {
		if err := p.session.Record(journal.Entry{Type: journal.Result, Call: open.ID, Text: unmadeCall, IsError: true}); err != nil {
			return err
		}
	}
	return nil
}

package conversation

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

// ReasoningTurns counts the turns that the model is sent with their reasoning.
func (c *Conversation) ReasoningTurns() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.window.reasoningTurns()
}

func (w window) reasoningTurns() (count int) {
	for _, m := range w.messages {
		if m.Reasoning != nil || slices.ContainsFunc(m.Calls, func(call model.Call) bool { return call.Extra != nil }) {
			count++
		}
	}
	return count
}

// dropReasoning takes the reasoning from the turns so far. Later turns keep theirs, which is signed for the
// conversation as it now is.
func (w *window) dropReasoning() {
	for i := range w.messages {
		m := &w.messages[i]
		m.Reasoning, m.Calls = nil, slices.Clone(m.Calls)
		for j := range m.Calls {
			m.Calls[j].Extra = nil
		}
	}
}

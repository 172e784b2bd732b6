package agent

import (
	"slices"
	"strconv"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/model"
)

// conversation is what the model has said and been told. It follows from the journal alone.
type conversation struct {
	mu       sync.Mutex
	messages []model.Message
	// refs has, for each message, the turn or the call that it belongs to.
	refs  []string
	usage v1alpha1.Usage
}

func (c *conversation) apply(e journal.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e.Type {
	case journal.Start, journal.Notice:
		c.add(strconv.Itoa(int(c.usage.Turns)), model.Message{Role: model.User, Text: e.Text})
	case journal.Turn:
		c.addTurn(e)
	case journal.Result:
		for i, ref := range slices.Backward(c.refs) {
			if ref == e.Call {
				c.messages[i].Text, c.messages[i].IsError = e.Text, e.IsError
				break
			}
		}
	}
}

func (c *conversation) addTurn(e journal.Entry) {
	c.usage.Turns++
	c.usage.InputTokens += e.Usage.InputTokens
	c.usage.CachedInputTokens += e.Usage.CachedInputTokens
	c.usage.OutputTokens += e.Usage.OutputTokens

	reply := model.Message{Role: model.Assistant, Text: e.Text, Reasoning: e.Reasoning}
	for _, call := range e.Calls {
		c.usage.ToolCalls++
		reply.Calls = append(reply.Calls, model.Call(call))
	}
	c.add(strconv.Itoa(e.Turn), reply)
	// Each result has its place at once, so that results stand in call order however they arrive.
	for _, call := range e.Calls {
		c.add(call.ID, model.Message{Role: model.ToolResult, CallID: call.ID})
	}
}

func (c *conversation) add(ref string, m model.Message) {
	c.messages, c.refs = append(c.messages, m), append(c.refs, ref)
}

// history returns the messages. They must not be read while calls run.
func (c *conversation) history() []model.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.messages
}

func (c *conversation) total() v1alpha1.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

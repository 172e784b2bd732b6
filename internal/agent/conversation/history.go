package conversation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// stubBytes is the length to which an old text is cut, including the note that says how to read the rest.
const stubBytes = 200

// history is the part of the conversation that is sent to the model.
type history struct {
	instructions instructions
	prompt       string
	followUp     followUp
	// checkout says what the repository's checkout lacks, and what has changed since an earlier run.
	checkout string
	// summary replaces the turns up to dropped.
	summary  string
	dropped  int
	messages []message
}

type message struct {
	model.Message
	// turn is the turn that the message belongs to.
	turn int
	// ref identifies the message for read_turn.
	ref string
	// isPrompt marks the prompt of a follow-up.
	isPrompt bool
}

func (h history) render() []model.Message {
	all := make([]model.Message, 0, len(h.messages)+2)
	all = append(all, model.Message{Role: model.User, Text: h.opening()})
	if h.summary != "" {
		all = append(all, model.Message{Role: model.User, Text: h.summary})
	}
	for _, m := range h.withFollowUp() {
		all = append(all, m.Message)
	}
	return all
}

// opening returns the instructions and the prompt as one text, as some servers refuse two user messages in a row.
func (h history) opening() string {
	opening := h.instructions.preface() + h.prompt
	if h.followUp.text != "" {
		return opening
	}
	return h.withCheckout(opening)
}

func (h history) withCheckout(prompt string) string {
	if h.checkout == "" {
		return prompt
	}
	return prompt + "\n\n[" + h.checkout + "]"
}

// compacted returns the history after a compaction. It drops only whole turns, so that each call keeps its result.
func (h history) compacted(shrink journal.Shrink, summary string) history {
	short := history{instructions: h.instructions, prompt: h.prompt, followUp: h.followUp, checkout: h.checkout, summary: summary, dropped: shrink.Dropped}
	short.instructions.limit = cmp.Or(shrink.Instructions, h.instructions.limit)
	for _, m := range h.messages {
		unsent := m.Role == model.User && m.turn == h.latest()
		switch {
		case shrink.Dropped > 0 && m.turn <= shrink.Dropped && !unsent:
			continue
		case shrink.Stubbed > 0 && m.turn <= shrink.Stubbed:
			m = m.cut(stubBytes)
		case shrink.Limit > 0:
			m = m.cut(shrink.Limit)
		}
		short.messages = append(short.messages, m)
	}
	return short
}

// latest returns the number of the last turn. The history must have messages.
func (h history) latest() int { return h.messages[len(h.messages)-1].turn }

// turns returns the messages, turn by turn.
func (h history) turns() [][]message {
	var turns [][]message
	start := 0
	for i, m := range h.messages {
		if i+1 == len(h.messages) || h.messages[i+1].turn != m.turn {
			turns, start = append(turns, h.messages[start:i+1]), i+1
		}
	}
	return turns
}

// cut shortens each of a message's texts to limit bytes. Reasoning may be signed, so it is kept whole or dropped.
func (m message) cut(limit int) message {
	if len(m.Reasoning) > limit {
		m.Reasoning = nil
	}
	m.Text = cutMiddle(m.Text, limit, m.ref)
	m.Calls = slices.Clone(m.Calls)
	for i, call := range m.Calls {
		m.Calls[i].Arguments = cutArguments(call.Arguments, limit, call.ID)
	}
	return m
}

func leftOut(ref string) string { return fmt.Sprintf("[Left out for room; read_turn %s has it.]", ref) }

// cutMiddle keeps both ends of a text, as a command's exit status comes last.
func cutMiddle(s string, limit int, ref string) string {
	if len(s) <= limit {
		return s
	}
	note := "\n" + leftOut(ref) + "\n"
	keep := max(0, limit-len(note))
	return strings.ToValidUTF8(s[:keep/2], "") + note + strings.ToValidUTF8(s[len(s)-keep/2:], "")
}

// cutArguments returns a JSON object, which servers require. It keeps short arguments, such as a path, if it can.
func cutArguments(arguments string, limit int, ref string) string {
	if len(arguments) <= limit {
		return arguments
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(arguments), &fields); err == nil {
		for name, value := range fields {
			if len(value) > limit/2 {
				var s string
				if err := json.Unmarshal(value, &s); err != nil {
					s = string(value)
				}
				fields[name], _ = json.Marshal(cutMiddle(s, limit/2, ref)) // A string always encodes.
			}
		}
		if short, err := json.Marshal(fields); err == nil && len(short) <= limit {
			return string(short)
		}
	}
	return fmt.Sprintf(`{"arguments":%q}`, leftOut(ref))
}

// ReasoningTurns counts the turns whose reasoning is still sent to the model.
func (c *Conversation) ReasoningTurns() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history.reasoningTurns()
}

func (h history) reasoningTurns() (count int) {
	for _, m := range h.messages {
		if m.Reasoning != nil || slices.ContainsFunc(m.Calls, func(call model.Call) bool { return call.Extra != nil }) {
			count++
		}
	}
	return count
}

// dropReasoning removes the reasoning from all turns so far. Later turns keep their reasoning, as the server signs
// that for the changed conversation.
func (h *history) dropReasoning() {
	for i := range h.messages {
		m := &h.messages[i]
		m.Reasoning, m.Calls = nil, slices.Clone(m.Calls)
		for j := range m.Calls {
			m.Calls[j].Extra = nil
		}
	}
}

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

// stubBytes is what a stub has of a text, with the note that says where the rest is.
const stubBytes = 200

// window is the part of the conversation that the model is sent.
type window struct {
	instructions instructions
	prompt       string
	// checkout says what the repository's checkout lacks, if anything.
	checkout string
	// digest stands for the turns up to dropped.
	digest   string
	dropped  int
	messages []message
}

type message struct {
	model.Message
	// turn is the one that the message is, or follows.
	turn int
	// ref is what read_turn finds it by.
	ref string
}

func (w window) render() []model.Message {
	all := make([]model.Message, 0, len(w.messages)+2)
	all = append(all, model.Message{Role: model.User, Text: w.opening()})
	if w.digest != "" {
		all = append(all, model.Message{Role: model.User, Text: w.digest})
	}
	for _, m := range w.messages {
		all = append(all, m.Message)
	}
	return all
}

// opening is one message, as some servers refuse two of the user's in a row.
func (w window) opening() string {
	opening := w.instructions.preface() + w.prompt
	if w.checkout != "" {
		opening += "\n\n[" + w.checkout + "]"
	}
	return opening
}

// shrunk returns the window after a compaction. A turn goes whole, so that no call is parted from its result.
func (w window) shrunk(how journal.Shrink, digest string) window {
	short := window{instructions: w.instructions, prompt: w.prompt, checkout: w.checkout, digest: digest, dropped: how.Dropped}
	short.instructions.limit = cmp.Or(how.Instructions, w.instructions.limit)
	for _, m := range w.messages {
		switch unheard := m.Role == model.User && m.turn == w.latest(); {
		case how.Dropped > 0 && m.turn <= how.Dropped && !unheard:
			continue
		case how.Stubbed > 0 && m.turn <= how.Stubbed:
			m = m.cut(stubBytes)
		case how.Limit > 0:
			m = m.cut(how.Limit)
		}
		short.messages = append(short.messages, m)
	}
	return short
}

// latest is the number of the last turn, for a window that has messages.
func (w window) latest() int { return w.messages[len(w.messages)-1].turn }

// turns returns the messages, turn by turn.
func (w window) turns() [][]message {
	var turns [][]message
	start := 0
	for i, m := range w.messages {
		if i+1 == len(w.messages) || w.messages[i+1].turn != m.turn {
			turns, start = append(turns, w.messages[start:i+1]), i+1
		}
	}
	return turns
}

// cut bounds each of a message's texts. Reasoning may be signed, so it stays whole or goes.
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

// cutMiddle keeps both ends of a text, as a command's verdict comes last.
func cutMiddle(s string, limit int, ref string) string {
	if len(s) <= limit {
		return s
	}
	note := "\n" + leftOut(ref) + "\n"
	keep := max(0, limit-len(note))
	return strings.ToValidUTF8(s[:keep/2], "") + note + strings.ToValidUTF8(s[len(s)-keep/2:], "")
}

// cutArguments returns a JSON object, as servers demand. It keeps the short arguments, such as a path, if it can.
func cutArguments(arguments string, limit int, ref string) string {
	if len(arguments) <= limit {
		return arguments
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &fields) == nil {
		for name, value := range fields {
			if len(value) > limit/2 {
				var s string
				if json.Unmarshal(value, &s) != nil {
					s = string(value)
				}
				fields[name], _ = json.Marshal(cutMiddle(s, limit/2, ref)) // any string can be encoded
			}
		}
		if short, err := json.Marshal(fields); err == nil && len(short) <= limit {
			return string(short)
		}
	}
	return fmt.Sprintf(`{"arguments":%q}`, leftOut(ref))
}

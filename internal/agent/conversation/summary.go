package conversation

import (
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxSummary = 16 << 10
	// The summary is sent as a user message. It quotes no result, as a tool's output must not pass for the user's words.
	summaryHeading = "[Turns 1 to %d were left out for room. search_conversation_history and read_turn reach all of them. The last of what you said and called:]"
)

// summaryUpTo summarizes the turns up to dropped, as a heading and as many of the latest lines as fit in limit bytes.
func (h history) summaryUpTo(dropped, limit int) string {
	if dropped == 0 {
		return ""
	}
	lines := strings.Split(h.summary, "\n")[1:]
	failed := map[string]bool{}
	for _, m := range h.messages {
		failed[m.ref] = m.IsError
	}
	for _, m := range h.messages {
		if m.turn <= dropped && m.isPrompt {
			lines = append(lines, fmt.Sprintf("%s user: %s", m.ref, text.Line(m.Text, 480)))
		}
		if m.turn > dropped || m.Role != model.Assistant {
			continue
		}
		if words := text.Line(m.Text, 240); words != "" {
			lines = append(lines, fmt.Sprintf("%s you: %s", m.ref, words))
		}
		for _, call := range m.Calls {
			line := call.ID + " " + text.Line(call.Name+" "+call.Arguments, 120)
			if failed[call.ID] {
				line += " (failed)"
			}
			lines = append(lines, line)
		}
	}
	heading := fmt.Sprintf(summaryHeading, dropped)
	first := len(lines)
	for size := len(heading); first > 0 && size+1+len(lines[first-1]) <= limit; first-- {
		size += 1 + len(lines[first-1])
	}
	return strings.Join(slices.Insert(lines[first:], 0, heading), "\n")
}

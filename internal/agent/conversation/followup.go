package conversation

import (
	"slices"
	"strconv"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

// followUp is the prompt of a run that continues a conversation. Like the first prompt, it is never cut or dropped.
type followUp struct {
	// after is the last turn of the earlier runs.
	after int
	text  string
}

// applyContinue ends an earlier run's part of the conversation. Only the messages and the turn's number carry over.
func (c *Conversation) applyContinue(prompt string) {
	h := &c.history
	h.messages = h.withFollowUp()
	h.followUp = followUp{after: c.state.Turn, text: prompt}
	c.state = State{Turn: c.state.Turn, EarlierTurns: c.state.Turn}
	c.repeats, c.calibration, c.command = repeats{}, calibration{}, ""
}

// withFollowUp returns the messages, with the follow-up's prompt at its place among them.
func (h history) withFollowUp() []message {
	if h.followUp.text == "" {
		return h.messages
	}
	after := h.followUp.after
	at := slices.IndexFunc(h.messages, func(m message) bool { return m.turn > after })
	if at < 0 {
		at = len(h.messages)
	}
	prompt := message{Message: model.Message{Role: model.User, Text: h.withCheckout(h.followUp.text)}, turn: after, ref: strconv.Itoa(after), isPrompt: true}
	return slices.Insert(slices.Clone(h.messages), at, prompt)
}

// promptTokens estimates the messages that no compaction shortens.
func (h history) promptTokens() int64 {
	sum := estimate(len(h.opening()))
	if h.followUp.text != "" {
		sum += estimate(len(h.withCheckout(h.followUp.text)))
	}
	return sum
}

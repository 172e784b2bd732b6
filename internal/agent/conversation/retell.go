package conversation

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/agent/model"
)

// Within returns the whole conversation, shortened as by a compaction if it takes more than half of a context window.
// The conversation itself does not change.
func (c *Conversation) Within(window int64) []model.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.history
	h.messages = slices.Clone(h.messages)
	h.dropReasoning()
	if room := max(minRoom, window/2-h.promptTokens()); tokens(h.messages) > room {
		h = h.compacted(h.fit(room))
	}
	return h.render()
}

// Latest returns the model's last turns and all that followed them. With no turns, it returns only the user's
// messages that the model has not replied to.
func (c *Conversation) Latest(turns int) []model.Message {
	all := c.Messages()
	first := len(all)
	for first > 0 && (turns > 0 || all[first-1].Role == model.User) {
		first--
		if all[first].Role == model.Assistant {
			turns--
			if turns == 0 {
				break
			}
		}
	}
	return all[first:]
}

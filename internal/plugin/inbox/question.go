package inbox

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// question returns what the model asks, or nil if the item is a call to approve.
func (it *item) question() *v1alpha1.Question { return it.approval.Spec.Request.Question }

// picksOption reports whether a key is the number of one of the item's options.
func (it *item) picksOption(key string) bool {
	q := it.question()
	return q != nil && len(key) == 1 && q.Resolve(key) != key
}

// beginAnswer starts the answer to the shown question. An option's number only fills it in, and Enter sends it.
func (m *model) beginAnswer(key string) {
	switch it := m.shown; {
	case key != "a" && !it.picksOption(key):
		m.notice = "This is a question: press a to answer it."
	case !it.read:
		m.notice = "Scroll to the end first."
	case key == "a":
		m.mode = answering
	default:
		m.mode, it.comment = answering, []rune(key)
	}
}

func (m *model) sendAnswer() tea.Cmd {
	d := client.Answer(m.shown.approval, string(m.shown.comment))
	if d.Comment == "" {
		return nil
	}
	return m.decide(d, "Answered")
}

func (m *model) answerFooter(half int) []string {
	keys := "enter send  esc back"
	typed := string(m.shown.comment)
	if picked := m.shown.question().Resolve(typed); picked != typed && slices.Contains(m.shown.question().Options, picked) {
		keys += "  picks: " + terminal.EscapeLine(picked)
	}
	return slices.Concat(m.commentRows(half), m.block(terminal.Plain, keys, half))
}

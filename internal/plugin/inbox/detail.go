package inbox

import (
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/render"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

func (m *model) resize(width, height int) {
	before := len(m.lines)
	m.width, m.height = width, height
	if m.shown != nil {
		m.layOut()
		m.top = m.top * len(m.lines) / max(before, 1)
	}
}

// layOut rebuilds the view of the shown item, and restarts the quiet period so that the person has time to see it.
func (m *model) layOut() {
	it := m.shown
	m.lines = nil
	alert := func(lead string, err error) {
		if err == nil {
			return
		}
		for _, line := range terminal.Wrap(lead+err.Error(), m.columns()) {
			m.lines = append(m.lines, m.paint(terminal.Red, line))
		}
		m.lines = append(m.lines, "")
	}
	alert("Error: ", it.problem)
	if it.cannotReject != nil {
		alert("You cannot decide this: ", it.cannotReject)
	} else {
		alert("You can only reject this: ", it.cannotApprove)
	}
	alert("It cannot be approved unseen: ", it.unreadable)
	m.lines = append(m.lines, render.ApprovalLines(approvalview.Of(it.approval, it.exact, it.edit), m.columns(), m.color)...)
	m.lines = append(m.lines, m.groupLines()...)
	m.restartQuietPeriod()
}

// clampScroll keeps the scroll position in range, and marks the item as read when its last line is on the screen.
func (m *model) clampScroll() {
	if m.shown == nil || !m.fits() {
		return
	}
	last := max(len(m.lines)-m.viewHeight(), 0)
	m.top = min(max(m.top, 0), last)
	if m.top == last && !m.shown.read && m.mode == reading {
		m.shown.read = true
		m.restartQuietPeriod()
	}
}

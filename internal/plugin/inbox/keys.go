package inbox

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		return tea.Quit
	case m.mode == counting:
		return m.typeCount(key)
	case m.mode == commenting, m.mode == answering:
		return m.typeComment(key)
	case m.mode == sending, m.mode == editing:
		return nil
	case name == "q":
		return tea.Quit
	case m.shown == nil, !m.fits():
		return nil
	}

	// Keys that follow each other closely may be held down, typed ahead or meant for another window.
	deliberate := m.mode == reading && m.keysCanDecide() && !key.IsRepeat
	if !deliberate && key.Text != "" {
		m.restartQuietPeriod()
	}
	m.notice = ""
	switch {
	case name == "s":
		return m.skipGroup()
	case name == "tab", name == "right":
		return m.move(1)
	case name == "shift+tab", name == "left":
		return m.move(-1)
	case slices.Contains([]string{"a", "A", "m", "e", "r", "R", "u"}, name), m.shown.picksOption(name):
		if deliberate && !m.shown.gone {
			m.restartQuietPeriod()
			return m.act(name)
		}
	default:
		if scrolled := m.scroll(name); !scrolled {
			m.restartQuietPeriod()
		}
	}
	return nil
}

// act performs the action of a key that was pressed deliberately, or shows why it cannot.
func (m *model) act(key string) tea.Cmd {
	it := m.shown
	blocked := it.cannotApprove != nil || it.unreadable != nil
	switch {
	case key == "u":
		if it.edit != nil {
			m.dropEdit()
		}
	case key == "r" && it.cannotReject == nil:
		m.mode = commenting
	case key == "R" && it.cannotReject == nil:
		m.beginGroupDecision(v1alpha1.DecisionReject)
	case blocked:
		// The error may have been temporary, so check again.
		m.top = 0
		return m.check()
	case it.question() != nil:
		m.beginAnswer(key)
	case key == "e":
		m.mode = editing
		if it.edit != nil {
			return m.openEditor(it.edit)
		}
		return m.openEditor(it.exact)
	case !it.read:
		m.notice = "Not approved: scroll to the end first."
	case key == "m":
		m.beginGroupDecision(v1alpha1.DecisionApprove)
	case key == "a" && it.edit != nil:
		return m.decide(client.Decision{Decision: v1alpha1.DecisionApprove, EditedArguments: it.edit}, "Approved as edited")
	case key == "a":
		return m.decide(client.Decision{Decision: v1alpha1.DecisionApprove}, "Approved")
	case it.edit != nil, it.approval.Spec.Request.RunScope == "":
		m.notice = "This call can be approved only once: press a."
	default:
		return m.decide(client.Decision{Decision: v1alpha1.DecisionApprove, Scope: v1alpha1.ScopeRun}, "Approved for the run")
	}
	return nil
}

// scroll moves the view, and reports whether the key is a scrolling key.
func (m *model) scroll(key string) bool {
	page := max(m.viewHeight()-1, 1)
	switch key {
	case "down", "j":
		m.top++
	case "up", "k":
		m.top--
	case "pgdown", "space":
		m.top += page
	case "pgup", "b":
		m.top -= page
	case "home", "g":
		m.top = 0
	case "end", "G":
		m.top = len(m.lines)
	default:
		return false
	}
	return true
}

// typeComment consumes every key until the comment ends, even if the Approval stops being pending meanwhile. Otherwise
// the rest of a sentence would be read as commands.
func (m *model) typeComment(key tea.KeyPressMsg) tea.Cmd {
	it := m.shown
	switch key.String() {
	case "enter":
		if m.mode == answering {
			return m.sendAnswer()
		}
		if m.together != nil {
			return m.decideGroup(strings.TrimSpace(string(it.comment)))
		}
		return m.decide(client.Decision{Decision: v1alpha1.DecisionReject, Comment: strings.TrimSpace(string(it.comment))}, "Rejected")
	case "esc":
		m.mode, m.together = reading, nil
		m.restartQuietPeriod()
	case "backspace":
		it.comment = it.comment[:max(len(it.comment)-1, 0)]
	case "ctrl+u":
		it.comment = nil
	default:
		it.comment = append(it.comment, []rune(key.Text)...)
	}
	return nil
}

func (m *model) paste(content string) {
	m.notice = ""
	m.restartQuietPeriod()
	if m.mode == commenting || m.mode == answering {
		m.shown.comment = append(m.shown.comment, []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content))...)
	}
}

package inbox

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	minWidth, minHeight = 40, 12
	// From this width, the status and the keys take one row each.
	fullWidth = 80
)

// View draws, from the top: the title, the list, the shown item, the status and the keys.
func (m *model) View() tea.View {
	rows := terminal.Wrap(fmt.Sprintf("The inbox needs a terminal of %dx%d. Enlarge it, or press q.", minWidth, minHeight), m.width)
	if m.fits() {
		rows = slices.Concat(m.title(), m.listRows(), []string{m.rule("")}, m.viewRows(), []string{m.rule(m.position())}, m.footer())
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) fits() bool   { return m.width >= minWidth && m.height >= minHeight }
func (m *model) columns() int { return max(m.width, minWidth) }

func (m *model) listHeight() int { return min(len(m.listEntries()), m.height/6) }

func (m *model) footerHeight() int {
	if m.width < fullWidth {
		return 4
	}
	return 2
}

func (m *model) viewHeight() int {
	const rules = 2
	return m.height - len(m.title()) - m.listHeight() - rules - m.footerHeight()
}

func (m *model) paint(style terminal.Style, s string) string { return style.Paint(s, m.color) }

func (m *model) title() []string {
	waiting := len(m.items)
	if m.shown != nil && m.shown.gone {
		waiting--
	}
	title := fmt.Sprintf("Gatehouse: %d waiting %s", waiting, m.scope)
	if m.scope == "" {
		title = "Gatehouse: connecting"
	}
	const mostRows = 3
	return m.block(terminal.Bold, title, min(len(terminal.Wrap(title, m.width)), mostRows))
}

// block wraps a paragraph, and pads or cuts it to exactly height rows.
func (m *model) block(style terminal.Style, paragraph string, height int) []string {
	rows := make([]string, height)
	copy(rows, terminal.Wrap(paragraph, m.width))
	for i, row := range rows {
		rows[i] = m.paint(style, row)
	}
	return rows
}

// listRows returns the rows of the list around the shown item. Only these rows are truncated, as no decision rests on
// them.
func (m *model) listRows() []string {
	height := m.listHeight()
	entries := m.listEntries()
	index := slices.IndexFunc(entries, func(e listEntry) bool { return e.item == m.shown })
	first := min(max(index-height/2, 0), len(entries)-height)
	items := entries[first : first+height]
	runOf := func(e listEntry) string {
		a := e.approval
		switch batch := a.Labels[v1alpha1.BatchLabel]; {
		case batch == "":
			return a.Namespace + "/" + a.Spec.Request.Run
		case e.size > 1:
			return fmt.Sprintf("%s/%s: %d alike", a.Namespace, batch, e.size)
		default:
			return a.Namespace + "/" + batch + " " + text.Line(approvalview.Item(a), maxItemName)
		}
	}
	var runWidth, toolWidth int
	for _, it := range items {
		runWidth, toolWidth = max(runWidth, len(runOf(it))), max(toolWidth, len(it.approval.Spec.Request.Tool))
	}
	var rows []string
	for _, it := range items {
		request := &it.approval.Spec.Request
		marker, style := " ", terminal.Plain
		if it.item == m.shown {
			marker, style = ">", terminal.Cyan
		}
		row := fmt.Sprintf("%s %-*s  %-*s  %8s  %s", marker, runWidth, runOf(it), toolWidth, request.Tool, m.timeLeft(it.item), request.Summary)
		if len(request.Rules) > 0 {
			row += "  (" + approvalview.RuleNames(it.approval) + ")"
		}
		rows = append(rows, m.paint(style, ansi.Truncate(terminal.EscapeLine(row), m.width, "…")))
	}
	return rows
}

func (m *model) timeLeft(it *item) string {
	if it.gone {
		return "gone"
	}
	return duration.ShortHumanDuration(max(it.approval.Spec.Request.ExpiresAt.Sub(m.now()), 0)) + " left"
}

func (m *model) viewRows() []string {
	if m.shown == nil && m.scope != "" {
		return m.block(terminal.Faint, "Nothing waits for a decision. New Approvals appear here.", m.viewHeight())
	}
	rows := make([]string, m.viewHeight())
	copy(rows, m.lines[min(m.top, len(m.lines)):])
	return rows
}

func (m *model) position() string {
	if len(m.lines) <= m.viewHeight() {
		return ""
	}
	return fmt.Sprintf(" lines %d-%d of %d ", m.top+1, m.top+m.viewHeight(), len(m.lines))
}

func (m *model) rule(label string) string {
	return m.paint(terminal.Faint, strings.Repeat("─", max(m.width-len(label)-2, 0))+label+"──")
}

func (m *model) footer() []string {
	half := m.footerHeight() / 2
	switch g := m.together; {
	case m.mode == counting:
		question := fmt.Sprintf("How many of the %d alike calls do you %s? %s█", len(g.items), g.decision, g.count)
		return slices.Concat(m.block(terminal.Yellow, question, half), m.block(terminal.Plain, "enter all, or type a number first  esc back", half))
	case m.mode == answering:
		return m.answerFooter(half)
	case m.mode == commenting && g != nil:
		return slices.Concat(m.commentRows(half), m.block(terminal.Plain, fmt.Sprintf("enter reject %d  esc back  (each model reads the comment)", len(g.items)), half))
	case m.mode == commenting:
		return slices.Concat(m.commentRows(half), m.block(terminal.Plain, "enter reject  esc back  (the model reads the comment)", half))
	}
	style, status := m.status()
	keyStyle := terminal.Bold
	if m.shown != nil && (m.mode != reading || !m.keysCanDecide()) {
		keyStyle = terminal.Faint
	}
	return slices.Concat(m.block(style, status, half), m.block(keyStyle, m.keys(), half))
}

// commentRows show the end of the comment, where the person types.
func (m *model) commentRows(height int) []string {
	label := "Comment (optional): "
	if m.mode == answering {
		label = "Your answer: "
	}
	line := label + terminal.EscapeLine(string(m.shown.comment)) + "█"
	rows := strings.Split(ansi.Hardwrap(line, m.width, true), "\n")
	return append(rows[max(len(rows)-height, 0):], make([]string, max(height-len(rows), 0))...)
}

func (m *model) status() (terminal.Style, string) {
	switch it := m.shown; {
	case m.mode == sending:
		return terminal.Plain, "Sending your decision."
	case it != nil && it.gone:
		return terminal.Red, "No longer pending: it was decided elsewhere, expired or was withdrawn."
	case it == nil, m.notice != "" && !m.keysCanDecide():
		return terminal.Cyan, m.notice
	case m.mode == checking, !m.keysCanDecide():
		return terminal.Faint, "Keys decide after a second without typing."
	case it.cannotApprove != nil, it.unreadable != nil:
		return terminal.Yellow, "You cannot approve this; the reason is at the top."
	case !it.read:
		return terminal.Yellow, "There is more: scroll to the end to approve (space, ↓, End)."
	}
	return terminal.Green, "Ready for your decision."
}

// keys lists the keys that have an effect in the current state.
func (m *model) keys() string {
	const always = "s skip  ↑↓ scroll  q quit"
	switch it := m.shown; {
	case it == nil:
		return "q quit"
	case it.gone:
		return "s go on  ↑↓ scroll  q quit"
	case it.cannotReject != nil:
		return always
	case it.cannotApprove != nil, it.unreadable != nil:
		return "r reject  " + always
	case it.question() != nil && it.question().Numbered():
		return "a answer  number picks an option  r decline  " + always
	case it.question() != nil:
		return "a answer  r decline  " + always
	case it.edit != nil:
		return "a approve edit  e edit  u undo  r reject  " + always
	case len(m.group()) > 1 && it.approval.Spec.Request.RunScope == "":
		return "a approve  r reject  m/R approve/reject many  e edit  s skip  q quit"
	case len(m.group()) > 1:
		return "a approve  A for run  r reject  m/R approve/reject many  e edit  s skip"
	case it.approval.Spec.Request.RunScope == "":
		return "a approve  e edit  r reject  " + always
	}
	return "a approve  A for the run  e edit  r reject  " + always
}

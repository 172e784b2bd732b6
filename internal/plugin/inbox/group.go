package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxItemName limits the name of a batch item in the list and in a group.
const maxItemName = 30

// groupDecision is a decision on several alike items that the person has begun.
type groupDecision struct {
	decision v1alpha1.Decision
	items    []*item
	// count is what the person has typed of how many to decide. Empty means all.
	count string
}

// groupDecided holds an error, or nil, for each item of a group decision.
type groupDecided struct {
	groupDecision
	errs []error
}

// sortIntoGroups moves each item up to the first that is like it.
func sortIntoGroups(items []*item) {
	first := map[client.Likeness]int{}
	for i, it := range slices.Backward(items) {
		first[it.likeness] = i
	}
	slices.SortStableFunc(items, func(a, b *item) int { return first[a.likeness] - first[b.likeness] })
}

// noteAlike fixes which items a group decision can cover. Items that arrive later are not in the view, and so stay out.
func (m *model) noteAlike() {
	shown := m.shown
	alike := slices.DeleteFunc(slices.Clone(m.items), func(it *item) bool { return it == shown || it.likeness != shown.likeness })
	shown.read = shown.read && slices.Equal(shown.alike, alike)
	shown.alike = alike
}

// group returns the shown item, and the alike items in its view that are still pending.
func (m *model) group() []*item {
	left := slices.DeleteFunc(slices.Clone(m.shown.alike), func(it *item) bool { return !slices.Contains(m.items, it) })
	return append([]*item{m.shown}, left...)
}

// groupLines end the view of an item with the names of those that are like it.
func (m *model) groupLines() []string {
	if len(m.shown.alike) == 0 {
		return nil
	}
	lines := []string{""}
	for _, line := range terminal.Wrap(fmt.Sprintf("The same call waits in %d more of this batch's runs:", len(m.shown.alike)), m.columns()) {
		lines = append(lines, m.paint(terminal.Bold, line))
	}
	var names []string
	for _, it := range m.shown.alike {
		names = append(names, text.Line(cmp.Or(approvalview.Item(it.approval), it.approval.Spec.Request.Run), maxItemName))
	}
	for _, line := range terminal.Wrap(strings.Join(names, "; "), m.columns()-2) {
		lines = append(lines, "│ "+line)
	}
	return lines
}

// listEntry is a row of the list: the shown or else the first item of a group, and the group's size.
type listEntry struct {
	*item
	size int
}

func (m *model) listEntries() (entries []listEntry) {
	for _, it := range m.items {
		if len(entries) == 0 || entries[len(entries)-1].likeness != it.likeness {
			entries = append(entries, listEntry{item: it})
		}
		last := &entries[len(entries)-1]
		if it == m.shown {
			last.item = it
		}
		if !it.gone {
			last.size++
		}
	}
	return entries
}

// skipGroup displays the next item that is not like the shown one.
func (m *model) skipGroup() tea.Cmd {
	rest := m.items[m.index():]
	step := slices.IndexFunc(rest, func(it *item) bool { return it.likeness != m.shown.likeness })
	if step < 0 {
		step = len(rest)
	}
	return m.move(step)
}

func (m *model) beginGroupDecision(decision v1alpha1.Decision) {
	switch group := m.group(); {
	case len(group) == 1:
		m.notice = "No alike call waits: press a or r."
	case m.shown.edit != nil:
		m.notice = "An edit is for one call: press a, or u to undo it."
	default:
		m.mode, m.together = counting, &groupDecision{decision: decision, items: group}
	}
}

// typeCount reads how many of the group to decide. Any key that does not belong in a number ends it undecided.
func (m *model) typeCount(key tea.KeyPressMsg) tea.Cmd {
	g := m.together
	count, err := strconv.Atoi(cmp.Or(g.count, strconv.Itoa(len(g.items))))
	switch name := key.String(); {
	case len(name) == 1 && name >= "0" && name <= "9":
		g.count += name
	case name == "backspace":
		g.count = g.count[:max(len(g.count)-1, 0)]
	case name == "enter" && err == nil && count >= 1 && count <= len(g.items):
		g.items = g.items[:count]
		if g.decision == v1alpha1.DecisionApprove {
			return m.decideGroup("")
		}
		m.mode = commenting
	default:
		m.mode, m.together, m.notice = reading, nil, fmt.Sprintf("Nothing decided: give a number from 1 to %d.", len(g.items))
		m.restartQuietPeriod()
	}
	return nil
}

// decideGroup carries on past an item that fails.
func (m *model) decideGroup(comment string) tea.Cmd {
	result := groupDecided{groupDecision: *m.together}
	m.mode, m.together = sending, nil
	var seen []*v1alpha1.Approval
	for _, it := range result.items {
		seen = append(seen, it.approval)
	}
	return func() tea.Msg {
		for _, a := range seen {
			ctx, cancel := context.WithTimeout(m.ctx, requestTimeout)
			result.errs = append(result.errs, m.cluster.Decide(ctx, a, client.Decision{Decision: result.decision, Comment: comment}))
			cancel()
		}
		return result
	}
}

// handleGroupDecision removes the decided items. An item that failed stays, and shows why.
func (m *model) handleGroupDecision(msg groupDecided) tea.Cmd {
	index := m.index()
	var skipped, failed int
	for i, it := range msg.items {
		err := msg.errs[i]
		if errors.As(err, &client.NotPendingError{}) {
			skipped++
		} else if err != nil {
			failed++
			it.problem = fmt.Errorf("your decision failed: %w", err)
			continue
		}
		m.done = append(m.done, it.approval.UID)
		if at := slices.Index(m.items, it); at >= 0 {
			m.items = slices.Delete(m.items, at, at+1)
			if at < index {
				index--
			}
		}
	}
	outcome := "Rejected"
	if msg.decision == v1alpha1.DecisionApprove {
		outcome = "Approved"
	}
	m.notice = fmt.Sprintf("%s %d; %d no longer pending, %d failed.", outcome, len(msg.items)-skipped-failed, skipped, failed)
	return m.show(index)
}

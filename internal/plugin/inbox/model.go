package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/editor"
)

const (
	// quietPeriod is how long a view must be on the screen, with nothing typed, before a key can decide it. It is longer
	// than the delay before a held key starts to repeat.
	quietPeriod    = time.Second
	redrawInterval = 200 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// item is an Approval, and what the person has done with it so far.
type item struct {
	approval *v1alpha1.Approval
	likeness client.Likeness
	// alike are the other items of its group when it was last shown.
	alike []*item
	checks
	// gone is set once the Approval is no longer pending. The item then stays in the list only while it is shown.
	gone bool
	// read is set once the last line of the item's view has been on the screen.
	read    bool
	edit    []byte
	comment []rune
	// problem is why the last decision or edit failed.
	problem error
}

// checks holds the exact arguments of an Approval, and the reasons why the user cannot read or decide it.
type checks struct {
	exact                                   []byte
	unreadable, cannotApprove, cannotReject error
}

// mode is what the inbox waits for.
type mode int

const (
	reading mode = iota
	checking
	counting
	commenting
	answering
	editing
	sending
)

// The inbox's own Bubble Tea messages.
type (
	tick   struct{}
	listed struct {
		pending []v1alpha1.Approval
		scope   string
	}
	watchEnded struct{ err error }
	checked    struct {
		item *item
		checks
	}
	edited struct {
		arguments []byte
		err       error
	}
	decided struct {
		outcome string
		err     error
	}
)

// model is the state of the inbox. The shown item changes only through the person's keys and decisions.
type model struct {
	ctx        context.Context
	cluster    Cluster
	color      bool
	now        func() time.Time
	openEditor func(arguments []byte) tea.Cmd

	// scope describes the watched namespaces, for the title. It is empty until the first list arrives.
	scope string
	items []*item
	shown *item
	// done holds the Approvals decided in this inbox. A list that was already in transit may still contain them.
	done []types.UID

	mode mode
	// together is the group decision that the person has begun, or nil.
	together   *groupDecision
	quietUntil time.Time
	// notice reports what the last key did. It is shown until keys can decide again.
	notice string
	err    error

	width, height int
	// lines are the view of the shown item, and top is the first of them on the screen.
	lines []string
	top   int
}

func (m *model) Init() tea.Cmd { return redrawLater() }

func redrawLater() tea.Cmd {
	return tea.Tick(redrawInterval, func(time.Time) tea.Msg { return tick{} })
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	m.clampScroll()
	return m, cmd
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tick:
		return redrawLater()
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		return m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case listed:
		return m.list(msg)
	case watchEnded:
		m.err = fmt.Errorf("watching Approvals: %w", msg.err)
		return tea.Quit
	case checked:
		if msg.item == m.shown && m.mode == checking {
			m.shown.read = m.shown.read && slices.Equal(m.shown.exact, msg.exact)
			m.shown.checks, m.mode = msg.checks, reading
			m.layOut()
		}
	case edited:
		m.handleEdit(msg)
	case decided:
		return m.handleDecision(msg)
	case groupDecided:
		return m.handleGroupDecision(msg)
	}
	return nil
}

// list replaces the items with the pending Approvals. The shown item stays even if it is no longer pending, as otherwise
// a key meant for it could decide the item that took its place.
func (m *model) list(msg listed) tea.Cmd {
	known := map[types.UID]*item{}
	for _, it := range m.items {
		known[it.approval.UID] = it
	}
	index := m.index()
	m.scope, m.items = msg.scope, nil
	for i := range msg.pending {
		a := &msg.pending[i]
		if slices.Contains(m.done, a.UID) {
			continue
		}
		it := known[a.UID]
		if it == nil {
			it = &item{likeness: client.LikenessOf(a)}
		}
		it.approval = a
		m.items = append(m.items, it)
	}
	sortIntoGroups(m.items)
	if m.shown == nil {
		if len(m.items) > 0 {
			m.notice = ""
		}
		return m.show(0)
	}
	gone := m.index() < 0
	if gone {
		m.items = slices.Insert(m.items, min(index, len(m.items)), m.shown)
	}
	m.shown.gone = gone
	return nil
}

func (m *model) index() int { return slices.Index(m.items, m.shown) }

// show displays the item at an index, which wraps around at both ends of the list.
func (m *model) show(index int) tea.Cmd {
	m.shown, m.lines, m.top, m.mode = nil, nil, 0, reading
	if len(m.items) == 0 {
		return nil
	}
	m.shown = m.items[(index+len(m.items))%len(m.items)]
	m.noteAlike()
	m.layOut()
	return m.check()
}

// move displays the next or the previous item. It removes the shown item if that is no longer pending.
func (m *model) move(step int) tea.Cmd {
	index := m.index()
	if m.shown.gone {
		m.items = slices.Delete(m.items, index, index+1)
		step = min(step, 0)
	}
	return m.show(index + step)
}

// check asks the cluster what the user may do with the shown item, and for its exact arguments.
func (m *model) check() tea.Cmd {
	m.mode = checking
	it, a := m.shown, m.shown.approval
	return m.request(func(ctx context.Context) tea.Msg {
		var c checks
		c.exact, c.unreadable = m.cluster.ExactArguments(ctx, a)
		c.cannotApprove = m.cluster.MayDecide(ctx, a, v1alpha1.DecisionApprove)
		if c.cannotApprove != nil {
			c.cannotReject = m.cluster.MayDecide(ctx, a, v1alpha1.DecisionReject)
		}
		return checked{it, c}
	})
}

func (m *model) decide(d client.Decision, outcome string) tea.Cmd {
	m.mode = sending
	a := m.shown.approval
	return m.request(func(ctx context.Context) tea.Msg {
		return decided{outcome + ": " + a.Namespace + "/" + a.Name, m.cluster.Decide(ctx, a, d)}
	})
}

func (m *model) request(do func(context.Context) tea.Msg) tea.Cmd {
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(m.ctx, requestTimeout)
		defer cancel()
		return do(ctx)
	}
}

func (m *model) handleDecision(msg decided) tea.Cmd {
	if msg.err != nil {
		m.fail(fmt.Errorf("your decision failed: %w", msg.err))
		return nil
	}
	m.done = append(m.done, m.shown.approval.UID)
	m.shown.gone, m.notice = true, msg.outcome
	return m.move(1)
}

func (m *model) handleEdit(msg edited) {
	m.mode = reading
	switch {
	case errors.Is(msg.err, editor.ErrUnchanged), errors.Is(msg.err, editor.ErrEmptied):
		m.notice = "Nothing changed."
		m.restartQuietPeriod()
	case msg.err != nil:
		m.fail(msg.err)
	default:
		m.dropEdit()
		m.top = len(m.lines)
		m.shown.edit = msg.arguments
		m.layOut()
	}
}

func (m *model) dropEdit() {
	m.shown.edit, m.shown.problem, m.shown.read, m.top = nil, nil, false, 0
	m.layOut()
}

// fail shows a problem at the top of the view. The edit and the comment stay for another try.
func (m *model) fail(problem error) {
	m.shown.problem, m.mode, m.top = problem, reading, 0
	m.layOut()
}

func (m *model) restartQuietPeriod() { m.quietUntil = m.now().Add(quietPeriod) }
func (m *model) keysCanDecide() bool { return !m.now().Before(m.quietUntil) }

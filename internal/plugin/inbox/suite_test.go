package inbox

import (
	"context"
	"fmt"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

func TestInbox(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inbox")
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func approval(name, command string) v1alpha1.Approval {
	a := v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name)}}
	a.Spec.Request = v1alpha1.ApprovalRequest{Run: "run-" + name, Tool: "run_command", ExpiresAt: metav1.NewTime(epoch.Add(time.Hour))}
	a.Spec.Request.Arguments.Raw = fmt.Appendf(nil, `{"command":%q}`, command)
	return a
}

// fakeCluster records the decisions that it takes.
type fakeCluster struct {
	decisions           map[types.UID]client.Decision
	forbidden           map[v1alpha1.Decision]error
	watchErrors         map[string]error
	unreadable, refusal error
}

func (c *fakeCluster) WatchApprovals(_ context.Context, namespace string, changed func([]v1alpha1.Approval)) error {
	if err := c.watchErrors[namespace]; err != nil {
		return err
	}
	changed(nil)
	return context.Canceled
}

func (c *fakeCluster) MayDecide(_ context.Context, _ *v1alpha1.Approval, d v1alpha1.Decision) error {
	return c.forbidden[d]
}

func (c *fakeCluster) ExactArguments(_ context.Context, a *v1alpha1.Approval) ([]byte, error) {
	if c.unreadable != nil {
		return nil, c.unreadable
	}
	return a.Spec.Request.Arguments.Raw, nil
}

func (c *fakeCluster) Decide(_ context.Context, seen *v1alpha1.Approval, d client.Decision) error {
	if c.refusal == nil {
		c.decisions[seen.UID] = d
	}
	return c.refusal
}

// desk is an inbox with a person before it, and a clock that moves only when they wait.
type desk struct {
	fakeCluster
	model *model
	clock time.Time
	// saved is what the editor returns, and opened what it was last given.
	saved  edited
	opened string
}

func newDesk() *desk {
	d := &desk{fakeCluster: fakeCluster{decisions: map[types.UID]client.Decision{}}, clock: epoch}
	d.model = &model{ctx: context.Background(), cluster: d, now: func() time.Time { return d.clock }}
	d.model.openEditor = func(arguments []byte) tea.Cmd {
		d.opened = string(arguments)
		return func() tea.Msg { return d.saved }
	}
	return d.resize(100, 30)
}

// send gives the inbox a message, and the answers to all that it then asks.
func (d *desk) send(msg tea.Msg) *desk {
	if _, cmd := d.model.Update(msg); cmd != nil {
		d.send(cmd())
	}
	return d
}

func (d *desk) resize(width, height int) *desk {
	return d.send(tea.WindowSizeMsg{Width: width, Height: height})
}

func (d *desk) list(pending ...v1alpha1.Approval) *desk { return d.send(listed{pending, "in team"}) }

func (d *desk) wait(duration time.Duration) *desk {
	d.clock = d.clock.Add(duration)
	return d
}

func (d *desk) look() *desk { return d.wait(settleTime) }

func (d *desk) press(code rune) *desk { return d.send(tea.KeyPressMsg{Code: code}) }

func key(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

// types presses keys at the pace of a slow typist.
func (d *desk) types(keys string) *desk {
	for _, r := range keys {
		d.send(key(r)).wait(settleTime / 3)
	}
	return d
}

func (d *desk) screen() string { return d.model.View().Content }

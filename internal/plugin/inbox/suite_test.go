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

// fakeCluster records the decisions that it receives.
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

// harness drives an inbox as a person would. Its clock moves only in wait.
type harness struct {
	fakeCluster
	model *model
	clock time.Time
	// saved is what the editor returns, and opened what it was last given.
	saved  edited
	opened string
}

func newHarness() *harness {
	d := &harness{fakeCluster: fakeCluster{decisions: map[types.UID]client.Decision{}}, clock: epoch}
	d.model = &model{ctx: context.Background(), cluster: d, now: func() time.Time { return d.clock }}
	d.model.openEditor = func(arguments []byte) tea.Cmd {
		d.opened = string(arguments)
		return func() tea.Msg { return d.saved }
	}
	return d.resize(100, 30)
}

// send delivers a message to the inbox, and then the result of each command that the inbox returns.
func (d *harness) send(msg tea.Msg) *harness {
	if _, cmd := d.model.Update(msg); cmd != nil {
		d.send(cmd())
	}
	return d
}

func (d *harness) resize(width, height int) *harness {
	return d.send(tea.WindowSizeMsg{Width: width, Height: height})
}

func (d *harness) list(pending ...v1alpha1.Approval) *harness {
	return d.send(listed{pending, "in team"})
}

func (d *harness) wait(duration time.Duration) *harness {
	d.clock = d.clock.Add(duration)
	return d
}

func (d *harness) look() *harness { return d.wait(quietPeriod) }

func (d *harness) press(code rune) *harness { return d.send(tea.KeyPressMsg{Code: code}) }

func key(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

// types presses keys at the pace of a slow typist.
func (d *harness) types(keys string) *harness {
	for _, r := range keys {
		d.send(key(r)).wait(quietPeriod / 3)
	}
	return d
}

func (d *harness) screen() string { return d.model.View().Content }

// Package inbox is the terminal inbox of pending Approvals. Its one promise is that a key never decides
// an Approval that the person has not seen.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
)

// Cluster is what the inbox needs of a client.Client.
type Cluster interface {
	WatchApprovals(ctx context.Context, namespace string, changed func(pending []v1alpha1.Approval)) error
	MayDecide(ctx context.Context, a *v1alpha1.Approval, decision v1alpha1.Decision) error
	ExactArguments(ctx context.Context, a *v1alpha1.Approval) ([]byte, error)
	Decide(ctx context.Context, seen *v1alpha1.Approval, d client.Decision) error
}

// Options say what the inbox shows.
type Options struct {
	// Namespace is the one to show, or empty for all.
	Namespace string
	// Fallback is shown instead of all namespaces, if the user may not watch those.
	Fallback string
	Color    bool
}

// Run shows the inbox on a terminal until the person quits or the watch fails.
func Run(ctx context.Context, cluster Cluster, o Options, streams genericiooptions.IOStreams) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{ctx: ctx, cluster: cluster, color: o.Color, now: time.Now}
	m.openEditor = func(arguments []byte) tea.Cmd {
		e := &editor{ctx: ctx, arguments: arguments, streams: streams}
		return tea.Exec(e, func(err error) tea.Msg { return edited{e.arguments, err} })
	}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(streams.In), tea.WithOutput(streams.Out))
	go watch(ctx, cluster, o, program.Send)
	if _, err := program.Run(); err != nil && !errors.Is(err, tea.ErrInterrupted) {
		return fmt.Errorf("showing the inbox: %w", err)
	}
	return m.err
}

// watch sends each list of pending Approvals, and at last why there will be no more.
func watch(ctx context.Context, cluster Cluster, o Options, send func(tea.Msg)) {
	follow := func(namespace, where string) error {
		return cluster.WatchApprovals(ctx, namespace, func(pending []v1alpha1.Approval) { send(listed{pending, where}) })
	}
	var err error
	if o.Namespace != "" {
		err = follow(o.Namespace, "in "+o.Namespace)
	} else if err = follow("", "in all namespaces"); apierrors.IsForbidden(err) {
		err = follow(o.Fallback, "in "+o.Fallback+" (you may not list all namespaces)")
	}
	send(watchEnded{err})
}

// editor is what Bubble Tea hands the terminal to.
type editor struct {
	ctx       context.Context
	arguments []byte
	streams   genericiooptions.IOStreams
}

func (e *editor) Run() (err error) {
	e.arguments, err = approvalview.Edit(e.ctx, e.arguments, e.streams)
	return err
}

// The streams are known already.
func (*editor) SetStdin(io.Reader)  {}
func (*editor) SetStdout(io.Writer) {}
func (*editor) SetStderr(io.Writer) {}

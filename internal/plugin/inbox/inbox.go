// Package inbox is the terminal inbox of pending Approvals. It guarantees that a key press never decides an Approval
// that the person has not seen.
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
	"gatehouse.dev/gatehouse/internal/plugin/editor"
)

// Cluster is the part of client.Client that the inbox uses.
type Cluster interface {
	WatchApprovals(ctx context.Context, namespace string, changed func(pending []v1alpha1.Approval)) error
	MayDecide(ctx context.Context, a *v1alpha1.Approval, decision v1alpha1.Decision) error
	ExactArguments(ctx context.Context, a *v1alpha1.Approval) ([]byte, error)
	Decide(ctx context.Context, seen *v1alpha1.Approval, d client.Decision) error
}

// Options select what the inbox shows.
type Options struct {
	// Namespace is the namespace to show. If it is empty, all namespaces are shown.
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
		e := &editCommand{ctx: ctx, arguments: arguments, streams: streams}
		return tea.Exec(e, func(err error) tea.Msg { return edited{e.arguments, err} })
	}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(streams.In), tea.WithOutput(streams.Out))
	go watch(ctx, cluster, o, program.Send)
	if _, err := program.Run(); err != nil && !errors.Is(err, tea.ErrInterrupted) {
		return fmt.Errorf("showing the inbox: %w", err)
	}
	return m.err
}

// watch sends each list of pending Approvals to the inbox, and finally the error that ended the watch.
func watch(ctx context.Context, cluster Cluster, o Options, send func(tea.Msg)) {
	follow := func(namespace, scope string) error {
		return cluster.WatchApprovals(ctx, namespace, func(pending []v1alpha1.Approval) { send(listed{pending, scope}) })
	}
	if o.Namespace != "" {
		send(watchEnded{follow(o.Namespace, "in "+o.Namespace)})
		return
	}
	err := follow("", "in all namespaces")
	if apierrors.IsForbidden(err) {
		err = follow(o.Fallback, "in "+o.Fallback+" (you may not list all namespaces)")
	}
	send(watchEnded{err})
}

// editCommand is the tea.ExecCommand that runs the editor while Bubble Tea releases the terminal.
type editCommand struct {
	ctx       context.Context
	arguments []byte
	streams   genericiooptions.IOStreams
}

func (e *editCommand) Run() (err error) {
	e.arguments, err = editor.Edit(e.ctx, e.arguments, e.streams)
	return err
}

// These setters do nothing, as the command already has its streams.
func (*editCommand) SetStdin(io.Reader)  {}
func (*editCommand) SetStdout(io.Writer) {}
func (*editCommand) SetStderr(io.Writer) {}

// Package harness is the driver for a third-party coding agent. It starts the agent's program in a sandbox of its own,
// and serves it two things: the model, through modelproxy, and the run's tools, through MCP.
//
// The program is not trusted. The journal's turns are the replies that the proxy saw, and a call runs only if such a turn
// has it. The package loop takes every other step, such as checking the answer. Whenever the model must be told something,
// the program is stopped, and resumed with that as its prompt.
package harness

import (
	"context"
	"errors"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/agent/loop"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	adapters "gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxQuoted bounds the bytes of the program's own words in a message.
	maxQuoted = 1500
	// maxRefusals is how many refused requests a run's journal lists.
	maxRefusals = 50
	// maxUnclearAnswers is how often the model is asked again because the program left open which reply was the answer.
	maxUnclearAnswers = 2
)

// Config describes the harness's container.
type Config struct {
	// Toolbox is nil if the pod has no such container.
	Toolbox *toolboxrpc.Client
	// EndpointDir is where the toolbox finds the agent's socket.
	EndpointDir string
	Find        func(name string) (adapters.Adapter, bool)
}

// AwaitLoss returns toolboxrpc.ErrLost when the toolbox stops, or nil when ctx ends.
func (c Config) AwaitLoss(ctx context.Context) error {
	var lost <-chan struct{}
	if c.Toolbox != nil {
		lost = c.Toolbox.Done()
	}
	select {
	case <-lost:
		return toolboxrpc.ErrLost
	case <-ctx.Done():
		return nil
	}
}

// Driver drives a run with a harness.
type Driver struct {
	config  Config
	loop    *loop.Loop
	session *session.Session
	adapter adapters.Adapter

	// These follow from the journal's Harness entries.
	version string
	// sessionID is empty if there is no session to resume. That session began after the turn sessionStart.
	sessionID    string
	sessionStart int
	// finished is the turn after which the program last ended in good order.
	finished int
	refusals int

	// results maps the ID of each call that the running program may make to its result, once it has one.
	results        sync.Map
	unclearAnswers int
}

// New returns a Driver. It must be given each entry of the journal through Apply, and passes them on to steps.
func New(config Config, steps *loop.Loop) *Driver {
	return &Driver{config: config, loop: steps, session: steps.Session}
}

// Apply takes in the journal's next entry.
func (d *Driver) Apply(e journal.Entry) {
	d.loop.Apply(e)
	if e.Type == journal.Result {
		d.results.CompareAndSwap(e.Call, nil, result{text: conversation.ResultText(e), isError: e.IsError})
	}
	if e.Type != journal.Harness {
		return
	}
	switch e.Reason {
	case journal.HarnessVersion:
		d.version = e.Text
	case journal.HarnessSession:
		d.sessionID, d.sessionStart = e.Text, e.Turn
	case journal.HarnessSessionLost:
		d.sessionID = ""
	case journal.HarnessFinished:
		d.finished = e.Turn
	case journal.HarnessRefused:
		d.refusals++
	}
}

// Run does the work.
func (d *Driver) Run(ctx context.Context) outputs.Outcome { return d.loop.RunWith(ctx, d) }

// Prepare implements loop.Source.
func (d *Driver) Prepare(ctx context.Context) error {
	name := d.session.Spec.Harness.Name
	adapter, known := d.config.Find(name)
	switch {
	case !known:
		return session.Failure(v1alpha1.ReasonHarnessUnavailable, "The run's agent does not know the harness %q; upgrade agent.image if you pin it, and create the run again.", name)
	case d.config.Toolbox == nil:
		return session.Failure(v1alpha1.ReasonHarnessUnavailable, "The run's pod has no container for the harness; upgrade the manager, and create the run again.")
	}
	d.adapter = adapter
	if err := d.checkVersion(ctx); err != nil {
		return err
	}
	return d.askAgainIfUnconfirmed()
}

// TakeTurns implements loop.Source. It runs the program once.
func (d *Driver) TakeTurns(ctx context.Context) error {
	frame, err := d.loop.Frame(ctx)
	if err != nil {
		return err
	}
	if err := d.loop.CheckLimits(); err != nil {
		return err
	}
	p := newProcess(d, frame)
	err = p.run(ctx)
	d.results.Clear()

	cause, failed := errors.AsType[failure](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed && p.stillResuming():
		err = d.record(journal.Entry{Reason: journal.HarnessSessionLost, IsError: true, Text: "A new session starts, as " + string(cause)})
	case failed:
		return d.fail(cause, p.lastRefusal)
	case errors.Is(err, errStop):
		err = nil
	}
	if err != nil {
		return err
	}
	return d.askAgainIfUnconfirmed()
}

// askAgainIfUnconfirmed withdraws an answer after which the program did not finish. It may have been a summary for the program's own use.
func (d *Driver) askAgainIfUnconfirmed() error {
	if s := d.state(); s.Step != conversation.Answered || d.finished == s.Turn {
		return nil
	}
	return d.session.Record(journal.Entry{
		Type: journal.Notice, Reason: journal.AnswerUnconfirmed,
		Text: "Your last reply was not taken as the answer. Go on with the task. If it is done, give your whole answer again.",
	})
}

// failure is what the program did wrong, as a clause that starts with "it".
type failure string

func (f failure) Error() string { return string(f) }

func (d *Driver) fail(cause failure, lastRefusal string) error {
	message := text.Line(string(cause), maxQuoted)
	if lastRefusal != "" {
		message += " Its last request that was refused: " + lastRefusal
	}
	return session.Failure(v1alpha1.ReasonHarnessFailed, "The harness %s failed: %s", d.session.Spec.Harness.Name, message)
}

func (d *Driver) state() conversation.State { return d.loop.Conversation().State() }

func (d *Driver) record(e journal.Entry) error {
	e.Type = journal.Harness
	if e.IsError {
		e.Text = text.Line(e.Text, maxQuoted)
	}
	return d.session.Record(e)
}

// Package agent is the program that holds a run's credentials. It talks to the model, puts every
// tool call through the gate, keeps the journal, and reports to the gateway. It runs no tool itself,
// and never touches the workspace.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Gateway is the agent's link to the cluster. gatewayrpc.Client documents the methods.
type Gateway interface {
	Start(context.Context, gatewayrpc.Start) error
	Sync(context.Context, gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error)
	Progress(context.Context, gatewayrpc.Progress) error
	Ask(context.Context, gatewayrpc.Ask) (gatewayrpc.Answer, error)
	Await(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	Claim(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	Snapshot(context.Context, gatewayrpc.Snapshot) error
	Replace(context.Context, v1alpha1.Checksum) error
	Finish(context.Context, gatewayrpc.Finish) error
}

// Config is what an agent works with.
type Config struct {
	Gateway Gateway
	// DefaultStore is used if the gateway says so.
	DefaultStore Object
	Toolbox      *toolboxrpc.Client
	// Git is the toolbox that runs git, for a run that has a repository.
	Git *toolboxrpc.Client
	// ConfigMaps has a directory for each of the workspace's, named by its index.
	ConfigMaps fs.FS
	// IdentityTokens has the tokens for the models that have an identity.
	IdentityTokens fs.FS
	// Sandbox is the backend that the toolbox was started with.
	Sandbox v1alpha1.Sandbox
	Network invoke.Network
	// Authorities are the cluster's own, as PEM, for processes to trust.
	Authorities string
	Journal     *journal.Journal
	// Tracer may be nil. It is for the caller to close.
	Tracer *tracing.Tracer
	// Patience is how long the agent waits for something to be mended before it fails the run.
	Patience time.Duration
	// Drain is how long a call or a model's turn has to end once the pod is told to stop.
	Drain time.Duration
	// StopGrace is how long the agent goes on storing its work after it was told to stop. It defaults to 25 seconds.
	StopGrace time.Duration
	// SnapshotAfter is how long a run waits for a person before its work so far is stored. It defaults to 30 seconds.
	SnapshotAfter time.Duration
}

type agent struct {
	Config
	// spec is the run's spec as it first arrived. The lease has the fields that can change.
	spec *v1alpha1.AgentRunSpec
	// usesDefaultStore is from the first assignment too.
	usesDefaultStore bool
	// self is the run's name, namespace and UID.
	self metav1.ObjectMeta
	// commit is the one that a git workspace was checked out at.
	commit atomic.Value
	hiding gitHiding

	// deps are the spec's, as custom tools have left them.
	deps map[string]any

	image policy.Image
	// unwritable are the paths of the volumes that tools should be able to write to, and are not.
	unwritable []string

	past         past
	departure    *departure
	deadlines    deadlines
	snapshots    snapshots
	lease        *lease
	clock        activeClock
	conversation history
	progress     progress
	servers      servers

	// asking keeps the run to one Approval at a time, and is held to change asked and standing.
	asking   sync.Mutex
	asked    atomic.Int64
	standing atomic.Pointer[standingApprovals]
}

// Run does the run's work and reports its end. When ctx ends, it stores what it has and returns.
func Run(ctx context.Context, config Config) error {
	a := &agent{Config: config, lease: newLease(), departure: newDeparture()}
	a.StopGrace, a.SnapshotAfter = cmp.Or(a.StopGrace, defaultStopGrace), cmp.Or(a.SnapshotAfter, defaultSnapshotAfter)
	a.standing.Store(&standingApprovals{})

	sandbox, sandboxErr := a.Sandbox, a.Toolbox.Probe(ctx)
	if sandboxErr != nil {
		sandbox = ""
	}
	if err := a.Gateway.Start(ctx, gatewayrpc.Start{Sandbox: sandbox, Features: []string{gatewayrpc.FeatureBinaryFiles}}); err != nil {
		return fmt.Errorf("making contact with the gateway: %w", err)
	}
	assignment, err := a.sync(ctx)
	if err != nil {
		return fmt.Errorf("fetching the run: %w", err)
	}
	a.spec, a.self = assignment.Spec, metav1.ObjectMeta{Name: assignment.Run, Namespace: assignment.Namespace, UID: assignment.UID}
	a.usesDefaultStore = assignment.DefaultStore
	if a.spec.Deps != nil {
		if a.deps, err = tool.ParseArgs(a.spec.Deps.Raw); err != nil {
			return fmt.Errorf("reading spec.deps: %w", err)
		}
	}

	defer a.trace()()

	// What follows outlives ctx by a little, so that the work is not lost with the pod.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer end()
	a.deadlines = newDeadlines(lasting, a.StopGrace)
	defer context.AfterFunc(ctx, func() {
		a.deadlines.set(a.StopGrace)
		time.AfterFunc(a.StopGrace, end)
	})()

	err = a.begin(ctx, assignment)
	reporter.Go(func() { a.reportProgress(lasting) })
	if err == nil {
		err = a.explainSandbox(sandboxErr)
	}
	if err == nil {
		err = a.setUpToolbox(ctx, assignment.Injected)
	}
	var answer answer
	if err == nil {
		answer, err = a.supervisedWork(ctx)
	} else if errors.Is(err, context.Canceled) {
		err = errPodStopping
	}
	if gatewayrpc.HasStatus(err, gatewayrpc.StatusDismissed) {
		return err
	}
	return a.finish(lasting, ctx, answer, err)
}

// explainSandbox says how a failed proof of the sandbox ends the run. One that has worked in an earlier
// pod only leaves, as the next may be on a better node.
func (a *agent) explainSandbox(err error) error {
	switch {
	case err == nil, errors.Is(err, toolboxrpc.ErrLost):
		return err
	case a.past.started:
		return newEnding("", v1alpha1.ReasonSandboxUnavailable, err.Error())
	default:
		return failure(v1alpha1.ReasonSandboxUnavailable, "%v", err)
	}
}

// supervisedWork does the work while the things that may end it early are watched.
func (a *agent) supervisedWork(pod context.Context) (answer, error) {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(pod))
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop(nil)
	if a.lease.terms().cancelled {
		stop(errCancelled) // before any step misses the credentials that such a pod is not given
	}
	watchers.Go(func() { stop(a.keepLease(ctx)) })
	watchers.Go(func() { a.snapshotWhenPaused(ctx) })
	watchers.Go(func() { stop(a.watchActiveTime(ctx)) })
	watchers.Go(func() { stop(a.awaitDeparture(ctx, pod)) })
	watchers.Go(func() {
		select {
		case <-a.Toolbox.Done():
			stop(toolboxrpc.ErrLost)
		case <-cmp.Or(a.Git, a.Toolbox).Done():
			stop(toolboxrpc.ErrLost)
		case <-ctx.Done():
		}
	})

	var answer answer
	err := a.checkStore(ctx)
	if err == nil {
		err = a.fillWorkspace(ctx)
	}
	if err == nil {
		err = a.loadInstructions(ctx)
	}
	if err == nil {
		defer a.useServers(ctx)()
		answer, err = a.work(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

// milestones are the entries after which work has been done.
var milestones = []journal.Type{journal.Workspace, journal.Turn, journal.Result, journal.Leave}

// record appends an entry to the journal, and lets the conversation follow it.
func (a *agent) record(e journal.Entry) error {
	if a.persistent() && slices.Contains(milestones, e.Type) {
		e.ActiveMillis = a.clock.advance(0).Milliseconds()
		// A node that crashes must not keep the news of a change and lose the change.
		if err := a.Journal.SyncVolume(); err != nil {
			return err
		}
	}
	if err := a.Journal.Append(e); err != nil {
		return err
	}
	a.conversation.Apply(e)
	a.Tracer.Observe(e)
	return nil
}

// recordConnection journals a connection through the proxy. That of a clone or a server has no call.
func (a *agent) recordConnection(call string, made egress.Connection) error {
	return a.record(journal.Entry{Type: journal.Connection, Call: call, Connection: new(journal.Link(made))})
}

// warn records an Event about a run that goes on.
func (a *agent) warn(ctx context.Context, reason, format string, args ...any) error {
	report := a.currentProgress()
	report.Warning = gatewayrpc.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}
	return a.Gateway.Progress(ctx, report)
}

// sleep waits for d, unless ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

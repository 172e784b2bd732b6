// Package agent is the program that holds a run's credentials. It runs no tool itself, and does not mount the workspace.
//
// This package wires the parts together, and takes a pod from its first contact with the gateway to its last:
//
//   - session holds what all parts share: the lease on the policy, the journal and the status reports.
//   - workdir fills the workspace.
//   - A driver decides which calls to make. The package loop is the built-in one, and harness runs a third-party agent.
//   - dispatch, a package that the plugin shares, judges and runs each call.
//   - publish turns the changes into a pull request, if the run asks for one.
//   - outputs stores what the run leaves, and reports its end.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/harness"
	"gatehouse.dev/gatehouse/internal/agent/loop"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/publish"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
)

// Config is what an agent works with.
type Config struct {
	Gateway session.Gateway
	// DefaultStore is used if the gateway says so.
	DefaultStore outputs.Object
	// Earlier and TempDir are those of workdir.Workdir, for a follow-up.
	Earlier workdir.EarlierSource
	TempDir string
	Toolbox *toolboxrpc.Client
	// Git is the toolbox that runs git, for a run that has a repository.
	Git *toolboxrpc.Client
	// Harness is set for a run that has a harness.
	Harness harness.Config
	// ConfigMaps has a directory for each of spec.workspace.configMaps, named by its index.
	ConfigMaps fs.FS
	// IdentityTokens has the tokens for the models that have an identity.
	IdentityTokens fs.FS
	// Sandbox is the backend that the toolbox was started with.
	Sandbox v1alpha1.Sandbox
	Network invoke.Network
	// Authorities are the cluster's own certificate authorities, as PEM, for processes to trust.
	Authorities string
	Journal     *journal.Journal
	// Tracer may be nil. The caller closes it.
	Tracer *tracing.Tracer

	// OutageTimeout is how long the agent waits for a server or a credential to be mended before it fails the run.
	OutageTimeout time.Duration
	// Drain is how long a call or a model's turn has to end once the pod is told to stop.
	Drain time.Duration
	// StopGrace and SnapshotAfter are those of outputs.Config.
	StopGrace, SnapshotAfter time.Duration
}

// driver decides which calls a run makes, and hands them to dispatch.
type driver interface {
	// Apply takes in each entry of the journal, starting with those of earlier pods.
	Apply(journal.Entry)
	// Run does the work, in a workspace that is filled.
	Run(context.Context) outputs.Outcome
}

type agent struct {
	config     Config
	session    *session.Session
	workdir    *workdir.Workdir
	store      *outputs.Store
	dispatcher *dispatcher
	driver     driver
	publisher  *publish.Publisher
}

// Run does the run's work and reports its end. When ctx ends, it stores what it has and returns.
func Run(ctx context.Context, config Config) error {
	start := gatewayrpc.Start{Sandbox: config.Sandbox, Features: []string{
		gatewayrpc.FeatureBinaryFiles, gatewayrpc.FeaturePullRequest, gatewayrpc.FeatureContinue, gatewayrpc.FeatureHarness,
	}}
	sandboxErr := config.Toolbox.Probe(ctx)
	if sandboxErr == nil && config.Harness.Toolbox != nil {
		sandboxErr = config.Harness.Toolbox.Probe(ctx)
	}
	if sandboxErr != nil {
		start.Sandbox = ""
	}
	if err := config.Gateway.Start(ctx, start); err != nil {
		return fmt.Errorf("making contact with the gateway: %w", err)
	}
	gateway := &finishRecorder{Gateway: config.Gateway}
	s, assignment, err := session.Open(ctx, session.Config{Gateway: gateway, Journal: config.Journal, Sandbox: config.Sandbox, OutageTimeout: config.OutageTimeout})
	if err != nil {
		return err
	}

	a := &agent{config: config, session: s}
	grace, stop, err := a.assemble(ctx, assignment)
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer stop()
	if err != nil {
		return err
	}
	defer a.trace(gateway, assignment.RelaySpans)()

	resumed, err := a.openJournal(ctx, assignment)
	reporter.Go(func() { s.Progress.Report(grace) })
	if err == nil {
		err = sandboxEnding(sandboxErr, resumed)
	}
	if err == nil {
		err = a.workdir.SetUp(ctx, assignment.Injected)
	}
	outcome := outputs.Outcome{Err: err}
	if err == nil {
		outcome = a.supervise(ctx)
	} else if errors.Is(err, context.Canceled) {
		outcome.Err = session.ErrPodStopping
	}
	if gatewayrpc.HasStatus(outcome.Err, gatewayrpc.StatusDismissed) {
		return outcome.Err // The run is no longer this pod's.
	}
	a.publisher.Conclude(outcome.Err)
	return a.store.Finish(grace, ctx, outcome)
}

// assemble makes the agent's parts. grace ends a while after ctx, to leave time for storing. The caller must call stop.
func (a *agent) assemble(ctx context.Context, assignment gatewayrpc.Assignment) (grace context.Context, stop func(), err error) {
	config := a.config
	a.workdir = &workdir.Workdir{
		Session: a.session, Toolbox: config.Toolbox, Git: config.Git, ConfigMaps: config.ConfigMaps, Network: config.Network, Authorities: config.Authorities,
		Earlier: config.Earlier, TempDir: config.TempDir,
	}
	storing := outputs.Config{Session: a.session, Workdir: a.workdir, StopGrace: config.StopGrace, SnapshotAfter: config.SnapshotAfter, Snapshot: assignment.Snapshot}
	if assignment.DefaultStore {
		storing.DefaultStore = config.DefaultStore
	}
	a.store, grace, stop = outputs.New(ctx, storing)
	if a.dispatcher, err = newDispatcher(a.session, a.workdir, a.store); err != nil {
		return grace, stop, err
	}
	steps := loop.New(loop.Config{
		Session: a.session, Dispatcher: a.dispatcher, Workdir: a.workdir, Outputs: a.store, IdentityTokens: config.IdentityTokens, Tracer: config.Tracer,
	})
	a.driver = steps
	if a.session.Spec.Harness != nil {
		a.driver = harness.New(config.Harness, steps)
	}
	a.publisher = publish.New(publish.Config{
		Session: a.session, Workdir: a.workdir, Outputs: a.store, Dispatcher: a.dispatcher, Branch: assignment.PullRequestBranch,
	})
	a.session.Observe(a.workdir.Apply)
	a.session.Observe(a.dispatcher.inheritDeps)
	a.session.Observe(a.publisher.Apply)
	a.session.Observe(a.driver.Apply)
	return grace, stop, nil
}

// sandboxEnding returns how a failed probe of the sandbox ends the run. A run that has worked in an earlier pod
// only leaves this one, as its next pod may be on a better node.
func sandboxEnding(probeErr error, resumed bool) error {
	switch {
	case probeErr == nil, errors.Is(probeErr, toolboxrpc.ErrLost):
		return probeErr
	case resumed:
		return session.NewEnding("", v1alpha1.ReasonSandboxUnavailable, probeErr.Error())
	default:
		return session.Failure(v1alpha1.ReasonSandboxUnavailable, "%v", probeErr)
	}
}

// supervise does the work, while it watches for the things that end a run early.
func (a *agent) supervise(pod context.Context) outputs.Outcome {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(pod))
	var watchers sync.WaitGroup
	defer a.dispatcher.Close()
	defer watchers.Wait()
	defer stop(nil)
	if a.session.Lease.Current().Cancelled {
		stop(session.ErrCancelled) // The pod of a cancelled run has no credentials, so no step may start.
	}
	watchers.Go(func() { stop(a.session.Lease.Keep(ctx)) })
	watchers.Go(func() { stop(a.session.WatchActiveTime(ctx)) })
	watchers.Go(func() { stop(a.session.AwaitShutdown(ctx, pod, a.config.Drain)) })
	watchers.Go(func() { stop(a.workdir.AwaitLoss(ctx.Done())) })
	watchers.Go(func() { stop(a.config.Harness.AwaitLoss(ctx)) })
	watchers.Go(func() { a.store.SnapshotWhenSuspended(ctx) })
	watchers.Go(func() { a.dispatcher.followPolicy(ctx) })

	outcome := a.work(ctx)
	if outcome.Err != nil && ctx.Err() != nil {
		outcome.Err = context.Cause(ctx)
	}
	return outcome
}

func (a *agent) work(ctx context.Context) outputs.Outcome {
	if err := a.store.Check(ctx); err != nil {
		return outputs.Outcome{Err: err}
	}
	if err := a.workdir.Fill(ctx); err != nil {
		return outputs.Outcome{Err: err}
	}
	if err := a.publisher.Prepare(ctx); err != nil {
		return outputs.Outcome{Err: err}
	}
	return a.publisher.Publish(ctx, a.driver.Run(ctx))
}

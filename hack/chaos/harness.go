//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	concurrentRuns = 32
	// These timeouts only end a test that is stuck, so they are far above what a busy machine needs.
	runTimeout     = 15 * time.Minute
	cleanupTimeout = 3 * time.Minute
)

// harness carries out a schedule.
type harness struct {
	client.Client
	// ctx ends when the harness is interrupted. A fault can last longer than the request that triggered it.
	ctx       context.Context
	plan      schedule.Schedule
	namespace string
	runs      map[string]*check.Run
	// repositories has the repository of each run that publishes.
	repositories map[string]*localgitea.Repository
	outages

	// mu guards what follows, and the evidence in runs.
	mu sync.Mutex
	// pods has the name of each agent's pod, by run and address.
	pods map[string]string
	// tried holds the faults that were attempted, as each fault is injected only once.
	tried map[*schedule.Fault]bool
}

func newHarness(c client.Client, plan schedule.Schedule) *harness {
	h := &harness{
		Client: c, plan: plan, namespace: "chaos-" + strings.ToLower(rand.Text()[:6]),
		runs: map[string]*check.Run{}, pods: map[string]string{}, tried: map[*schedule.Fault]bool{},
	}
	h.toStrand.Add(plan.Count(schedule.StrandAgent))
	for _, run := range plan.Runs {
		h.runs[run.Name] = &check.Run{Run: run}
	}
	return h
}

func (h *harness) play(ctx context.Context, network string) (e check.Evidence, err error) {
	h.ctx = ctx
	listener, err := listenOnNode(ctx, network)
	if err != nil {
		return e, fmt.Errorf("opening the witness's port: %w", err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute}
	if server.Handler, err = h.witness(); err != nil {
		return e, err
	}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	objects, err := setupObjects(h.namespace, listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return e, err
	}
	defer func() { _ = h.Delete(context.WithoutCancel(ctx), objects[0]) }()
	for _, object := range objects {
		if err := h.create(ctx, object); err != nil {
			return e, err
		}
	}

	if slices.ContainsFunc(h.plan.Runs, func(run schedule.Run) bool { return run.Publication != nil }) {
		server, err := localgitea.Start(".", h.namespace)
		if err != nil {
			return e, fmt.Errorf("starting Gitea: %w", err)
		}
		defer server.Close()
		if err := h.createRepositories(server); err != nil {
			return e, err
		}
	}

	refreshing, stop := context.WithCancel(ctx)
	defer stop()
	go h.refreshEndpoints(refreshing)
	go h.resyncManagers(refreshing)

	var group errgroup.Group
	group.SetLimit(concurrentRuns)
	for _, run := range h.plan.Runs {
		e.Runs = append(e.Runs, h.runs[run.Name])
		group.Go(func() error { return h.driveRun(ctx, h.runs[run.Name]) })
	}
	err = group.Wait()
	h.recoveries.Wait()
	if err = errors.Join(ctx.Err(), err); err != nil {
		return e, err
	}
	return e, h.inspect(ctx, &e)
}

func (h *harness) create(ctx context.Context, object client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if err := retry(ctx, func() error { return client.IgnoreAlreadyExists(h.Create(ctx, object)) }); err != nil {
		return fmt.Errorf("creating %s: %w", object.GetName(), err)
	}
	return nil
}

// driveRun starts a run, and answers its questions until it has ended.
func (h *harness) driveRun(ctx context.Context, run *check.Run) error {
	object := agentRun(h.namespace, run.Run)
	if run.Publication != nil {
		addPullRequest(&object.Spec, h.repositories[run.Name])
	}
	if err := h.create(ctx, object); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	for ; ctx.Err() == nil && !object.Status.Phase.Final(); sleep(ctx, poll) {
		// What fails here is tried again in the next round.
		var pending v1alpha1.ApprovalList
		_ = h.List(ctx, &pending, client.InNamespace(h.namespace), client.MatchingLabels{v1alpha1.RunLabel: run.Name}, stillPending)
		for _, approval := range pending.Items {
			if call := run.CallAt(approval.Spec.Request.CallID, schedule.Asked); call != nil && approval.Spec.Decision == "" && mayAnswer(*call, object) {
				h.answer(ctx, run, *call, &approval)
			}
		}
		_ = h.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	state := runstatus.Of(object)
	run.Phase, run.Reason, run.PullRequest = state.Phase, state.Reason, object.Status.PullRequest
	log.Printf("%s: %s. %s", run.Name, state.Phase, state.Message)
	return nil
}

func mayAnswer(call schedule.Call, run *v1alpha1.AgentRun) bool {
	return !call.OnceParked || runstatus.Of(run).Reason == v1alpha1.ReasonParked
}

var stillPending = client.MatchingFields{"status.phase": string(v1alpha1.ApprovalPending)}

// inspect notes what the runs have left in the cluster, before and after they are deleted.
func (h *harness) inspect(ctx context.Context, e *check.Evidence) (err error) {
	ours := v1alpha1.GroupVersion.String()
	e.AfterEnd, err = waitUntilEmpty(ctx, func() ([]string, error) {
		pods, err := h.objectsOf(ctx, "v1", "Pod")
		approvals, listErr := h.objectsOf(ctx, ours, "Approval", stillPending)
		return slices.Concat(pods, approvals), errors.Join(err, listErr)
	})
	var approvals v1alpha1.ApprovalList
	listErr := h.List(ctx, &approvals, client.InNamespace(h.namespace))
	if err = errors.Join(err, listErr); err != nil {
		return fmt.Errorf("listing what the runs have left: %w", err)
	}
	for _, approval := range approvals.Items {
		run := h.runs[approval.Spec.Request.Run]
		run.Questions = append(run.Questions, approval.Spec.Request.CallID)
		if schedule.IsPublication(approval.Spec.Request.CallID) {
			if run.ShownTree, err = shownTree(&approval); err != nil {
				return err
			}
		}
	}
	for name, repository := range h.repositories {
		if h.runs[name].Forge, err = readForge(repository); err != nil {
			return err
		}
	}

	if err := h.DeleteAllOf(ctx, &v1alpha1.AgentRun{}, client.InNamespace(h.namespace)); err != nil {
		return fmt.Errorf("deleting the runs: %w", err)
	}
	e.AfterDeletion, err = waitUntilEmpty(ctx, func() (all []string, err error) {
		for _, kind := range [][2]string{{"v1", "Pod"}, {"v1", "PersistentVolumeClaim"}, {"v1", "ConfigMap"}} {
			names, listErr := h.objectsOf(ctx, kind[0], kind[1])
			all, err = append(all, names...), errors.Join(err, listErr)
		}
		// A decided Approval stays, as the record.
		for _, phase := range []v1alpha1.ApprovalPhase{v1alpha1.ApprovalPending, v1alpha1.ApprovalExpired, v1alpha1.ApprovalCancelled} {
			names, listErr := h.objectsOf(ctx, ours, "Approval", client.MatchingFields{"status.phase": string(phase)})
			all, err = append(all, names...), errors.Join(err, listErr)
		}
		return all, err
	})
	return err
}

// waitUntilEmpty waits for a list to be empty, and returns what is in it if that does not happen.
func waitUntilEmpty(ctx context.Context, list func() ([]string, error)) ([]string, error) {
	for deadline := time.Now().Add(cleanupTimeout); ; sleep(ctx, poll) {
		names, err := list()
		if len(names) == 0 && err == nil || time.Now().After(deadline) || ctx.Err() != nil {
			return names, err
		}
	}
}

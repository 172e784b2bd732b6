package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/bench/simulated"
)

// appliers is how many requests applyAll has in flight.
const appliers = 32

// simulation is the cluster with simulated nodes, reached from inside its network so that the port relay uses no CPU.
type simulation struct {
	cluster
	network simulated.Network
	fail    context.CancelCauseFunc
}

// simulate measures with simulated nodes, and labels the rows so.
func (c cluster) simulate(ctx context.Context, measure func(simulation, context.Context) ([]row, error)) (rows []row, err error) {
	s := simulation{network: simulated.Network(os.Getenv("CLUSTER_NETWORK"))}
	if s.network == "" {
		return nil, errors.New("CLUSTER_NETWORK is not set: start this with hack/bench.sh")
	}
	inside := rest.CopyConfig(c.config)
	inside.Host, inside.Dial = "https://127.0.0.1:6443", s.network.Dial
	if s.cluster, err = c.withConfig(inside); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, simulated.RemoveNodes(context.WithoutCancel(ctx), c.typed)) }()
	ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	if err := simulated.AddNodes(ctx, s.typed); err != nil {
		return nil, err
	}
	rows, err = measure(s, ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for i := range rows {
		rows[i].Simulated = true
	}
	return rows, err
}

// startKubelets starts the simulated kubelets, which run the program as each pod's agent until ctx ends.
func (s simulation) startKubelets(ctx context.Context, program func(context.Context, *simulated.Agent) error) error {
	var service corev1.Service
	if err := s.Get(ctx, client.ObjectKey{Namespace: managerNamespace, Name: "gatehouse"}, &service); err != nil {
		return err
	}
	kubelets := simulated.Kubelets{
		API: s.typed, Namespace: namespace, Network: s.network, Gateway: net.JoinHostPort(service.Spec.ClusterIP, "8443"),
		Program: program, Fail: s.fail,
	}
	return kubelets.Start(ctx)
}

func simulatedRun(name string) *v1alpha1.AgentRun {
	run := &v1alpha1.AgentRun{ObjectMeta: named(name), Spec: scriptedSpec("short")}
	run.Spec.Pod = simulated.Placement()
	return run
}

// applyAll creates objects at once.
func (s simulation) applyAll(ctx context.Context, count int, object func(i int) client.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(appliers)
	for i := range count {
		group.Go(func() error { return s.Create(ctx, object(i)) })
	}
	return group.Wait()
}

// timeUntil calls act, and returns the time until count new objects match the selector.
func (s simulation) timeUntil(ctx context.Context, count int, kind schema.GroupVersionResource, selector metav1.ListOptions, act func() error) (time.Duration, error) {
	api, err := metadata.NewForConfig(s.config)
	if err != nil {
		return 0, err
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	informer := metadatainformer.NewFilteredMetadataInformer(api, kind, namespace, 0, nil, func(o *metav1.ListOptions) {
		o.LabelSelector, o.FieldSelector = selector.LabelSelector, selector.FieldSelector
	}).Informer()
	seen, enough := 0, make(chan struct{})
	reached := sync.OnceFunc(func() { close(enough) })
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{AddFunc: func(_ any, already bool) {
		if !already {
			seen++
		}
		if seen == count {
			reached()
		}
	}})
	if err != nil {
		return 0, err
	}
	go informer.RunWithContext(watching)
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)

	start := time.Now()
	if err := act(); err != nil {
		return 0, err
	}
	select {
	case <-enough:
		return time.Since(start), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for %d %s: %w", count, kind.Resource, context.Cause(ctx))
	}
}

// deleteRuns deletes every run, and gives the garbage collector time for what they own.
func (s simulation) deleteRuns(ctx context.Context) error {
	if err := s.DeleteAllOf(ctx, &v1alpha1.AgentRun{}, client.InNamespace(namespace)); err != nil {
		return err
	}
	defer waitForIdleCPU()
	return s.deleteAndWait(ctx)
}

//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

const (
	systemNamespace = "gatehouse-system"
	release         = "gatehouse"
	// strandTimeout bounds the wait for the agents that share a freeze, and then for their replacements.
	strandTimeout = 90 * time.Second
)

// outages are the faults that last. Outages of different components can overlap. A mutex serialises those of one component.
type outages struct {
	api, managers sync.Mutex
	// cuts has a mutex for each pod, as the end of one cut would lift another.
	cuts       sync.Map
	recoveries sync.WaitGroup

	// The kubelet is frozen once toStrand reaches zero, when all agents to be stranded are held. It is thawed once stranded does.
	toStrand, stranded sync.WaitGroup
	freeze, thaw       sync.Once
	freezeErr          error
}

// outage breaks a component, and restores it later in the background. A long outage returns only once the agent's lease has ended.
func (h *harness) outage(ctx context.Context, b *injection, part *sync.Mutex, begin, restore func() error) error {
	part.Lock()
	err := ctx.Err()
	if err == nil {
		err = begin()
	}
	if err != nil {
		part.Unlock()
		return err
	}
	b.From = time.Now()
	lasts, long := b.Lasts, slices.Contains(schedule.Long, b.Kind)
	if long {
		lasts = longOutage
	}
	h.recoveries.Go(func() {
		defer part.Unlock()
		sleep(h.ctx, lasts)
		h.record(b)
		if err := restore(); err != nil {
			log.Printf("%s: ending %s: %v", b.run.Name, b.Kind, err)
		}
	})
	if long {
		sleep(ctx, check.LeaseOver)
	}
	return nil
}

func (h *harness) stopAPI(ctx context.Context, b *injection) error {
	return h.outage(ctx, b, &h.api, func() error { return runFaultScript("stop-api") }, func() error { return runFaultScript("start-api") })
}

// killManager kills one replica. Its pod is then replaced, or the kubelet's back-off would grow to minutes.
func (h *harness) killManager(ctx context.Context, b *injection) error {
	var victim string
	kill := func() error {
		replicas, err := h.replicas(ctx)
		if err != nil {
			return err
		}
		var lease coordinationv1.Lease
		if err := h.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: release}, &lease); err != nil {
			return err
		}
		for _, pod := range replicas {
			leads := lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name)
			if victim == "" || leads == b.Leader {
				victim = pod.Name
			}
		}
		if err = runFaultScript("kill", systemNamespace, victim, "manager"); err != nil {
			victim = ""
		}
		return err
	}
	return h.outage(ctx, b, &h.managers, func() error { return retry(ctx, kill) }, func() error { return h.replace(victim) })
}

// stopManagers kills all replicas, and keeps new ones off the node.
func (h *harness) stopManagers(ctx context.Context, b *injection) error {
	return h.outage(ctx, b, &h.managers, func() error {
		return errors.Join(h.cordon(true), retry(h.ctx, h.removeManagers))
	}, func() error { return h.cordon(false) })
}

// removeManagers succeeds only when no manager can be running. A kubelet that lags after an outage of the API
// server restarts a killed manager, and a scheduler that lags places a new pod.
func (h *harness) removeManagers() error {
	var pods corev1.PodList
	if err := h.List(h.ctx, &pods, client.InNamespace(systemNamespace), client.MatchingLabels{"app.kubernetes.io/component": "manager"}); err != nil {
		return err
	}
	placed, turnedAway := false, false
	for _, pod := range pods.Items {
		if pod.Spec.NodeName != "" {
			placed = true
			_ = h.remove(h.ctx, systemNamespace, pod.Name)                   // it is tried again
			_ = runFaultScript("kill", systemNamespace, pod.Name, "manager") // it may have stopped by itself
		}
		turnedAway = turnedAway || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	}
	if placed || !turnedAway {
		return errors.New("a manager may still be running")
	}
	return nil
}

// replicas returns the managers' pods that are not being deleted.
func (h *harness) replicas(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := h.List(ctx, &pods, client.InNamespace(systemNamespace), client.MatchingLabels{"app.kubernetes.io/component": "manager"})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// replace deletes a manager's pod, and waits for a manager that is ready to be the next victim.
func (h *harness) replace(name string) error {
	return errors.Join(h.remove(h.ctx, systemNamespace, name), retry(h.ctx, func() error {
		replicas, err := h.replicas(h.ctx)
		for _, pod := range replicas {
			if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Ready {
				return nil
			}
		}
		return errors.Join(err, errors.New("no manager is ready"))
	}))
}

func (h *harness) cordon(closed bool) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gatehouse"}}
	return retry(h.ctx, func() error { return h.Patch(h.ctx, node, specPatch(map[string]any{"unschedulable": closed})) })
}

// strand leaves an agent alive while the cluster considers it dead: the kubelet is frozen, and the pod is cut
// off and deleted by force. The witness releases the agent only when its replacement has had time to start.
func (h *harness) strand(ctx context.Context, b *injection) error {
	h.stranded.Add(1)
	h.toStrand.Done()
	waitFor(ctx, &h.toStrand)
	h.freeze.Do(func() { h.freezeErr = runFaultScript("freeze-kubelet") })
	err := errors.Join(h.freezeErr, runFaultScript("cut", h.namespace, b.pod, gatewayPort), h.remove(ctx, h.namespace, b.pod, client.GracePeriodSeconds(0)))
	if err == nil {
		h.record(b)
		err = h.awaitPod(b.run.Name)
	}
	h.stranded.Done()
	waitFor(h.ctx, &h.stranded)
	h.thaw.Do(func() { err = errors.Join(err, runFaultScript("thaw-kubelet")) })
	sleep(ctx, 4*signalDelay)
	return err
}

func waitFor(ctx context.Context, group *sync.WaitGroup) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { group.Wait(); cancel() }()
	sleep(ctx, strandTimeout)
}

func (h *harness) awaitPod(run string) error {
	ctx, cancel := context.WithTimeout(h.ctx, strandTimeout)
	defer cancel()
	return retry(ctx, func() error {
		var pods corev1.PodList
		if err := h.List(ctx, &pods, client.InNamespace(h.namespace), client.MatchingLabels{v1alpha1.RunLabel: run}); err != nil || len(pods.Items) > 0 {
			return err
		}
		return fmt.Errorf("%s has no new pod", run)
	})
}

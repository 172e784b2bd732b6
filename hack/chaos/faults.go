//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

const (
	gatewayPort = "8443"
	// signalDelay is how long the witness holds an agent's request after a fault, so that the signal reaches the agent at that moment.
	signalDelay = 2 * time.Second
	// longOutage outlasts the lease by enough for a faulty agent to start a call without a lease.
	longOutage = check.LeaseOver + 5*time.Second
)

// injection is a fault that is being injected into a run.
type injection struct {
	check.Hit
	run *check.Run
	pod string
}

// injectIfDue injects the fault that is aimed at this moment of a call, if there is one, and reports whether it hit.
// ctx is the context of the agent's request, so it ends when the agent dies.
func (h *harness) injectIfDue(ctx context.Context, run *check.Run, call schedule.Call, moment schedule.Moment, agent string) bool {
	h.mu.Lock()
	due := call.Fault != nil && call.Fault.Moment == moment && !h.tried[call.Fault]
	if due {
		h.tried[call.Fault] = true
	}
	pod := h.pods[run.Name+agent]
	h.mu.Unlock()
	if !due {
		return false
	}
	b := &injection{Hit: check.Hit{Fault: *call.Fault, Call: call.ID, Agent: agent}, run: run, pod: pod}
	if err := h.inject(ctx, b); err != nil {
		log.Printf("%s: %s missed call %s at %s: %v", run.Name, b.Kind, call.ID, moment, err)
		return false
	}
	log.Printf("%s: %s hit call %s at %s", run.Name, b.Kind, call.ID, moment)
	return true
}

func (h *harness) inject(ctx context.Context, b *injection) error {
	switch b.Kind {
	case schedule.DropStream, schedule.Race: // handleModelRequest and answer carry these out
		h.record(b)
		return nil
	case schedule.StopAPI, schedule.LongAPI:
		return h.stopAPI(ctx, b)
	case schedule.KillManager:
		return h.killManager(ctx, b)
	case schedule.LongManagers:
		return h.stopManagers(ctx, b)
	}

	err := h.findPod(ctx, b)
	if err != nil {
		return err
	}
	switch b.Kind {
	case schedule.CutGateway, schedule.LongCut:
		cut, _ := h.cuts.LoadOrStore(b.pod, new(sync.Mutex))
		return h.outage(ctx, b, cut.(*sync.Mutex),
			func() error { return runFaultScript("cut", h.namespace, b.pod, gatewayPort) },
			func() error { return runFaultScript("restore", h.namespace, b.pod, gatewayPort) })
	case schedule.StrandAgent:
		return h.strand(ctx, b)
	case schedule.FillVolume:
		err = h.fill(ctx, b.pod)
	case schedule.KillAgent:
		err = runFaultScript("kill", h.namespace, b.pod, podspec.AgentContainer)
	case schedule.KillToolbox:
		err = runFaultScript("kill", h.namespace, b.pod, podspec.ToolboxContainer)
	case schedule.KillHarness:
		err = runFaultScript("kill", h.namespace, b.pod, podspec.HarnessContainer)
	case schedule.DeletePod:
		err = h.remove(ctx, h.namespace, b.pod)
	case schedule.ForcePod:
		err = h.remove(ctx, h.namespace, b.pod, client.GracePeriodSeconds(0))
	}
	if err != nil {
		return err
	}
	h.record(b)
	if b.Kind.EndsPod() {
		sleep(ctx, signalDelay)
	}
	return nil
}

// record counts a fault as having hit.
func (h *harness) record(b *injection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b.Until = time.Now()
	if b.From.IsZero() {
		b.From = b.Until
	}
	b.run.Hits = append(b.run.Hits, b.Hit)
}

// findPod asks the API server for the agent's pod, unless a failpoint has named it.
func (h *harness) findPod(ctx context.Context, b *injection) error {
	var pods corev1.PodList
	for b.pod == "" {
		err := retry(ctx, func() error {
			return h.List(ctx, &pods, client.InNamespace(h.namespace), client.MatchingLabels{v1alpha1.RunLabel: b.run.Name})
		})
		if err != nil {
			return err
		}
		if len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil {
			return errors.New("the run has no pod, or its pod is being deleted")
		}
		switch pod := pods.Items[0]; {
		case pod.Status.PodIP == "": // the kubelet has yet to report
			sleep(ctx, poll)
		case b.Agent != "" && b.Agent != pod.Status.PodIP:
			return errors.New("the agent's pod is gone")
		default:
			b.pod, b.Agent = pod.Name, pod.Status.PodIP
		}
	}
	return nil
}

// fill leaves no room on a run's volume, for the rest of the run.
func (h *harness) fill(ctx context.Context, pod string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return retry(ctx, func() error {
		out, err := exec.CommandContext(ctx, ".cluster/bin/kubectl", "--kubeconfig", kubeconfig, "--namespace", h.namespace,
			"exec", pod, "--container", podspec.ToolboxContainer, "--", "sh", "-c", "head -c 32M /dev/zero >>/workspace/fill").CombinedOutput()
		if !strings.Contains(string(out), "No space left") {
			return errors.Join(fmt.Errorf("the volume is not full: %s", out), err)
		}
		return nil
	})
}

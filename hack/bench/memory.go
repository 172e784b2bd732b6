package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// idleMemory measures a run that has asked the model, run a command, and now waits for a person.
func (c cluster) idleMemory(ctx context.Context) ([]row, error) {
	run := &v1alpha1.AgentRun{ObjectMeta: named("idle"), Spec: scriptedSpec("idle")}
	run, _, err := createAndWait(ctx, c, &v1alpha1.AgentRunList{}, run, func(r *v1alpha1.AgentRun) bool { return r.Status.PendingApproval != "" })
	if err != nil {
		return nil, err
	}
	time.Sleep(10 * time.Second)
	programs, err := c.processesOf(ctx, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.RunLabel: run.Name})
	if err != nil || len(programs) != 2 {
		return nil, fmt.Errorf("found %d processes in the pod, and expected two: %w", len(programs), err)
	}
	r := absoluteRow("an idle run pod's two programs, resident", float64(programs[0].VmRSS+programs[1].VmRSS)/1e6, megabytes, 50)
	r.Note = fmt.Sprintf("%.1f MB of it is not shared with other pods", float64(programs[0].RssAnon+programs[1].RssAnon)/1e6)
	return []row{r}, c.deleteAndWait(ctx, run)
}

// managerPeak returns the most memory that any replica has had resident, in MB.
func (c cluster) managerPeak(ctx context.Context) (peak float64, _ error) {
	replicas, err := c.processesOf(ctx, client.InNamespace(managerNamespace), client.MatchingLabels{"app.kubernetes.io/component": "manager"})
	for _, replica := range replicas {
		peak = max(peak, float64(replica.VmHWM)/1e6)
	}
	return peak, err
}

// processesOf reads what the kernel says of the processes in some pods' containers.
func (c cluster) processesOf(ctx context.Context, selected ...client.ListOption) (found []procfs.ProcStatus, _ error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, selected...); err != nil {
		return nil, err
	}
	var containers []string
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if container.RestartCount > 0 {
				return nil, fmt.Errorf("the pod %s has restarted, and so its peak is lost", pod.Name)
			}
			containers = append(containers, strings.TrimPrefix(container.ContainerID, "containerd://"))
		}
	}
	processes, err := procfs.AllProcs()
	for _, process := range processes {
		cgroups, _ := process.Cgroups() // it may have ended
		if slices.ContainsFunc(cgroups, func(g procfs.Cgroup) bool {
			return slices.Contains(containers, g.Path[strings.LastIndex(g.Path, "/")+1:])
		}) {
			status, err := process.NewStatus()
			if err != nil {
				return nil, err
			}
			found = append(found, status)
		}
	}
	return found, err
}

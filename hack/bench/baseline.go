package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// podTemplateOf returns the pod that the manager makes for a spec, with nothing that ties it to a run or a node.
func (c cluster) podTemplateOf(ctx context.Context, spec v1alpha1.AgentRunSpec) (corev1.PodTemplateSpec, error) {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "shape-"}, Spec: spec}
	if err := c.Create(ctx, run); err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	pods, err := c.watch(ctx, &corev1.PodList{}, client.MatchingLabels{v1alpha1.RunLabel: run.Name})
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	defer pods.Stop()
	pod, err := nextMatch(pods, func(*corev1.Pod) bool { return true })
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	pod.Spec.NodeName = ""
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: pod.Annotations}, Spec: pod.Spec}, c.deleteAndWait(ctx, run)
}

// withCommand returns a copy of the template in which every container runs the command.
func withCommand(template corev1.PodTemplateSpec, command ...string) corev1.PodTemplateSpec {
	template = *template.DeepCopy()
	for i := range template.Spec.Containers {
		template.Spec.Containers[i].Command, template.Spec.Containers[i].Args = command, nil
	}
	return template
}

func podOf(name string, template corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: *template.Spec.DeepCopy()}
	pod.Annotations = template.DeepCopy().Annotations
	return pod
}

// bareStart times a pod from its creation until the last of its containers runs. Each container records
// the time itself, as the kubelet's status comes up to a second late.
func (c cluster) bareStart(ctx context.Context, name string, template corev1.PodTemplateSpec) (time.Duration, error) {
	return c.lastPrintedTime(ctx, name, withCommand(template, "sh", "-c", printTime))
}

const printTime = "exec date +%s%N >/dev/termination-log"

// lastPrintedTime times a pod whose containers each end with printTime.
func (c cluster) lastPrintedTime(ctx context.Context, name string, printingTime corev1.PodTemplateSpec) (time.Duration, error) {
	pod, sent, err := createAndWait(ctx, c, &corev1.PodList{}, podOf(name, printingTime), func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	if err != nil {
		return 0, err
	}
	var last int64
	for _, container := range pod.Status.ContainerStatuses {
		started, err := strconv.ParseInt(strings.TrimSpace(container.State.Terminated.Message), 10, 64)
		if err != nil {
			return 0, fmt.Errorf("reading when the container %s started: %w", container.Name, err)
		}
		last = max(last, started)
	}
	return time.Unix(0, last).Sub(sent), c.deleteAndWait(ctx, pod)
}

// jobTime times a Job from its creation until it is complete.
func (c cluster) jobTime(ctx context.Context, name string, spec batchv1.JobSpec) (time.Duration, error) {
	has := func(job *batchv1.Job, kind batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind })
	}
	spec.BackoffLimit = new(int32(0))
	job, sent, err := createAndWait(ctx, c, &batchv1.JobList{}, &batchv1.Job{ObjectMeta: named(name), Spec: spec}, func(job *batchv1.Job) bool {
		return has(job, batchv1.JobComplete) || has(job, batchv1.JobFailed)
	})
	took := time.Since(sent)
	if err != nil {
		return 0, err
	}
	if has(job, batchv1.JobFailed) {
		return 0, fmt.Errorf("the Job %s failed", name)
	}
	return took, c.deleteAndWait(ctx, job)
}

// plainJob runs true in one container with no volume.
func plainJob(image string) batchv1.JobSpec {
	return batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{Name: "true", Image: image, Command: []string{"true"}}},
	}}}
}

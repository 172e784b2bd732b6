package agentrun

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// startupProblem returns what keeps a pod from starting, or nil.
func startupProblem(pod *corev1.Pod) *problem {
	if c := podCondition(pod, corev1.PodScheduled); c.Reason == corev1.PodReasonUnschedulable {
		message := "No node can take the pod: " + c.Message
		if sandbox := podspec.SandboxOf(pod); sandbox != "" && strings.Contains(c.Message, "selector") {
			message += fmt.Sprintf(" It keeps off nodes with the label %s; see kubectl gatehouse doctor.", sandbox.AvoidLabel())
		}
		return &problem{v1alpha1.ReasonUnschedulable, message}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting == nil {
			continue
		}
		switch message := waiting.Message; {
		case slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		case strings.Contains(waiting.Reason, "Image"), waiting.Reason == "RegistryUnavailable":
			return &problem{v1alpha1.ReasonImagePullFailed, pullFailure(pod, container)}
		case strings.HasPrefix(message, "secret ") && strings.HasSuffix(message, " not found"):
			return &problem{v1alpha1.ReasonSecretNotFound, fmt.Sprintf("A credential is missing: %s. Create it, and the run goes on.", message)}
		case strings.HasPrefix(message, "couldn't find key "):
			return &problem{v1alpha1.ReasonSecretKeyNotFound, fmt.Sprintf("The API key is missing: %s. Add it, and the run goes on.", message)}
		case strings.Contains(message, "seccomp"), strings.Contains(strings.ToLower(message), "apparmor"):
			return &problem{v1alpha1.ReasonSandboxUnavailable, fmt.Sprintf(
				"Node %s lacks a profile of the sandbox; check that the Gatehouse node installer runs there. The kubelet says: %s",
				pod.Spec.NodeName, message)}
		default:
			return &problem{v1alpha1.ReasonContainerError, fmt.Sprintf("The %s container cannot start: %s: %s", container.Name, waiting.Reason, message)}
		}
	}
	return nil
}

// pullFailure explains why a waiting container has no image.
func pullFailure(pod *corev1.Pod, container corev1.ContainerStatus) string {
	image, cause := container.Image, container.State.Waiting.Message
	if container.Name == podspec.HarnessContainer {
		image += " of the harness container (spec.harness.image)"
	}
	// These are the words of containerd, and of CRI-O.
	if strings.Contains(cause, "no match for platform") || strings.Contains(cause, "no image found in") {
		return fmt.Sprintf("The image %s is not built for the architecture of node %s; build it for that, or choose other nodes with spec.pod.nodeSelector: %s",
			image, pod.Spec.NodeName, cause)
	}
	return fmt.Sprintf("The image %s cannot be pulled%s: %s", image, withPullSecrets(pod), cause)
}

// podFailure returns why a run's pod can no longer serve it, or nil if it still can.
func podFailure(seen observed) *problem {
	pod := seen.pod
	switch disrupted := seen.disruption(); {
	case disrupted != nil:
		return disrupted.problem()
	case pod == nil, pod.DeletionTimestamp != nil:
		return &problem{v1alpha1.ReasonPodLost, "The pod was deleted before the run had ended."}
	case podEnded(pod) && pod.Status.Reason != "":
		return &problem{v1alpha1.ReasonPodLost, fmt.Sprintf("The node ended the pod (%s): %s", pod.Status.Reason, pod.Status.Message)}
	}

	name, exit := rootCause(pod)
	switch {
	case exit == nil && podEnded(pod):
		return &problem{v1alpha1.ReasonPodLost, "The pod ended without a word from its containers."}
	case exit == nil:
		return nil
	case exit.Reason == "OOMKilled":
		setting := "the chart's agent.resources"
		switch name {
		case podspec.ToolboxContainer, podspec.GitContainer:
			setting = "spec.toolbox.resources"
		case podspec.HarnessContainer:
			setting = "spec.harness.resources"
		}
		return &problem{v1alpha1.ReasonOutOfMemory, fmt.Sprintf("The %s container ran out of memory; create a new run with a higher limit in %s.", name, setting)}
	default:
		return &problem{v1alpha1.ReasonPodFailed, fmt.Sprintf("The %s container exited with code %d (%s) before the run had ended. %s",
			name, exit.ExitCode, exit.Reason, lastLine(exit.Message))}
	}
}

// rootCause returns the container exit that best explains a pod's end. When one container dies, the other exits too,
// but with code 0 or with the agent's code 1.
func rootCause(pod *corev1.Pod) (container string, exit *corev1.ContainerStateTerminated) {
	severity := func(exit *corev1.ContainerStateTerminated) int32 {
		if exit.Reason == "OOMKilled" {
			return 1 << 16
		}
		return exit.ExitCode
	}
	failedInits := slices.DeleteFunc(slices.Clone(pod.Status.InitContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.State.Terminated == nil || c.State.Terminated.ExitCode == 0
	})
	for _, c := range append(failedInits, pod.Status.ContainerStatuses...) {
		if t := c.State.Terminated; t != nil && (exit == nil || severity(t) > severity(exit)) {
			container, exit = c.Name, t
		}
	}
	return container, exit
}

// lastLine returns the last line of a container's log, or "" if that line is a journal entry.
func lastLine(log string) string {
	log = strings.TrimSpace(log)
	if line := log[strings.LastIndexByte(log, '\n')+1:]; !strings.HasPrefix(line, `{"v":`) {
		return line
	}
	return ""
}

func podEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func agentAlive(pod *corev1.Pod) bool {
	return pod != nil && !podEnded(pod) && !agentExited(pod)
}

// agentExited looks only at the container's status, which the kubelet writes. The pod's phase is no proof, because the
// control plane marks the pods of a lost node as failed.
func agentExited(pod *corev1.Pod) bool {
	return pod != nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == podspec.AgentContainer && c.State.Terminated != nil
	})
}

// runningSince returns when the last of the pod's containers started, if all are running.
func runningSince(pod *corev1.Pod) (since time.Time, running bool) {
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running == nil {
			return time.Time{}, false
		}
		if started := c.State.Running.StartedAt.Time; started.After(since) {
			since = started
		}
	}
	return since, !since.IsZero()
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// withPullSecrets names the pod's pull Secrets and their namespace. The kubelet's message leaves out that one is missing.
func withPullSecrets(pod *corev1.Pod) string {
	var names []string
	for _, secret := range pod.Spec.ImagePullSecrets {
		names = append(names, secret.Name)
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf(" with the pull Secrets %s, which must exist in the namespace %s", strings.Join(names, ", "), pod.Namespace)
}

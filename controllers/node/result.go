package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const (
	// installerTimeout is how long the node installer may take on a new node before a missing profile counts as a
	// failure.
	installerTimeout = 2 * time.Minute
	// appArmorInstallerTries is how many tries, with their back-off, span installerTimeout. The AppArmor installer needs
	// the agent image, whose pull can take longer than installerTimeout.
	appArmorInstallerTries = 6
	// podTimeout is how long a proof's pod may take, including the image pull.
	podTimeout = 5 * time.Minute
	// maxMessage limits the characters of a message, to keep Node objects small.
	maxMessage = 700
	// exitKilled is the exit code of a container that got SIGKILL.
	exitKilled = 137
)

// proofResult returns the result that a proof's pod shows, and whether the try has ended.
func proofResult(pod *corev1.Pod, record *nodes.Record, now time.Time) (result nodes.Proof, ended bool) {
	var state corev1.ContainerState
	if len(pod.Status.ContainerStatuses) > 0 {
		state = pod.Status.ContainerStatuses[0].State
	}
	switch {
	case pod.Status.Reason == "AppArmor":
		return noAppArmor, true
	case pod.Status.Phase == corev1.PodFailed && (pod.Status.Reason != "" || state.Terminated == nil):
		return notTried("The node ended the proof's pod (%s): %s", pod.Status.Reason, pod.Status.Message), true
	case state.Terminated != nil:
		return exitResult(state.Terminated), true
	case state.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating"}, state.Waiting.Reason):
		return waitingResult(state.Waiting, record, now), true
	case now.Sub(pod.CreationTimestamp.Time) >= podTimeout:
		return notTried("The proof's pod did not end in %s. See the events in the namespace %s.", podTimeout, pod.Namespace), true
	default:
		return nodes.Proof{}, false
	}
}

func exitResult(exit *corev1.ContainerStateTerminated) nodes.Proof {
	switch {
	case exit.ExitCode == 0:
		return nodes.Proof{Outcome: nodes.Passed}
	case exit.Reason == "OOMKilled":
		return notTried("The proof ran out of memory. Raise the limit in the chart's toolbox.resources.")
	case exit.ExitCode == exitKilled:
		return notTried("The proof was killed.")
	default:
		message := cmp.Or(oneLine(exit.Message), fmt.Sprintf("The proof exited with code %d, and no message.", exit.ExitCode))
		return nodes.Proof{Outcome: nodes.Failed, Cause: nodes.NotConfined, Message: message}
	}
}

// waitingResult interprets the runtime's reason for not creating the container.
func waitingResult(waiting *corev1.ContainerStateWaiting, record *nodes.Record, now time.Time) nodes.Proof {
	lowerMessage := strings.ToLower(waiting.Message)
	switch creating := strings.HasPrefix(waiting.Reason, "CreateContainer"); {
	case creating && strings.Contains(lowerMessage, "apparmor is not supported"):
		return noAppArmor
	case creating && strings.Contains(lowerMessage, "seccomp") && !strings.Contains(lowerMessage, "apparmor profile"):
		return missingSeccomp(record, waiting.Message, now)
	case creating && strings.Contains(lowerMessage, "apparmor"):
		return missingAppArmor(record, waiting.Message, now)
	case strings.Contains(waiting.Reason, "Image"):
		return notTried("The image %s cannot be pulled. Check the chart's agent.image and manager.imagePullSecrets. The kubelet says: %s", record.With.Image, waiting.Message)
	default:
		return notTried("The proof's container cannot start (%s): %s", waiting.Reason, waiting.Message)
	}
}

func missingSeccomp(record *nodes.Record, kubeletSays string, now time.Time) nodes.Proof {
	remedy := "Put it there, or set the chart's nodeInstaller.enabled=true and use the default profile."
	if record.With.InstallsSeccomp {
		remedy = "Check that the node installer runs there, and its log. The chart's nodeInstaller.kubeletDir must be the kubelet's --root-dir."
	}
	expected := record.With.InstallsSeccomp && now.Sub(record.Since) < installerTimeout
	return missingProfile(expected, "The node lacks the seccomp profile %s. %s The kubelet says: %s", record.With.SeccompProfile, remedy, kubeletSays)
}

func missingAppArmor(record *nodes.Record, kubeletSays string, now time.Time) nodes.Proof {
	remedy := "Put it there, or set the chart's nodeInstaller.appArmor.enabled=true and use the default profile."
	if record.With.InstallsAppArmor {
		remedy = "Check that the AppArmor installer has a pod there, and the log of its container load. Delete the pod to load the profile again."
	}
	expected := record.With.InstallsAppArmor && (now.Sub(record.Since) < installerTimeout || record.AppArmor.Tries < appArmorInstallerTries)
	return missingProfile(expected, "The node lacks the AppArmor profile %s. %s The kubelet says: %s", record.With.AppArmorProfile, remedy, kubeletSays)
}

// missingProfile returns a failure, or a pending proof while an installer is still expected to bring the profile.
func missingProfile(expected bool, format string, args ...any) nodes.Proof {
	proof := nodes.Proof{Outcome: nodes.Failed, Cause: nodes.ProfileMissing, Message: oneLine(fmt.Sprintf(format, args...))}
	if expected {
		proof.Outcome = nodes.Pending
	}
	return proof
}

var noAppArmor = nodes.Proof{Outcome: nodes.Failed, Cause: nodes.NoAppArmor, Message: "The node has no AppArmor."}

func notTried(format string, args ...any) nodes.Proof {
	return nodes.Proof{Outcome: nodes.Pending, Cause: nodes.NotTried, Message: oneLine(fmt.Sprintf(format, args...))}
}

// oneLine collapses a message to one line of at most maxMessage characters.
func oneLine(message string) string {
	line := []rune(strings.Join(strings.Fields(message), " "))
	if len(line) > maxMessage {
		return string(line[:maxMessage]) + "…"
	}
	return string(line)
}

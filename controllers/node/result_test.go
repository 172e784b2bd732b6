package node

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

func TestNode(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Node")
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func waiting(reason, message string) corev1.PodStatus {
	return inState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func exited(code int32, reason, message string) corev1.PodStatus {
	return inState(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message}})
}

func inState(state corev1.ContainerState) corev1.PodStatus {
	return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: state}}}
}

var noProfile = waiting("CreateContainerError", "cannot load seccomp profile: no such file or directory")

var _ = DescribeTable("A proof's pod, where the installer provides only the seccomp profile",
	func(status corev1.PodStatus, after time.Duration, want nodes.Outcome, words string) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(start)}, Status: status}
		result, ended := proofResult(pod, &nodes.Record{Since: start, With: nodes.Basis{InstallsSeccomp: true}}, start.Add(after))
		Expect(ended).To(Equal(want != ""))
		Expect(result).To(And(HaveField("Outcome", want), HaveField("Message", ContainSubstring(words))))
	},
	Entry("is given time to start", waiting("ContainerCreating", ""), time.Minute, nodes.Outcome(""), ""),
	Entry("but not for ever", waiting("ContainerCreating", ""), podTimeout, nodes.Pending, "did not end"),
	Entry("passes", exited(0, "Completed", ""), time.Second, nodes.Passed, ""),
	Entry("fails with the toolbox's message", exited(1, "Error", "cause;\nremedy\n"), time.Second, nodes.Failed, "cause; remedy"),
	Entry("waits for the installer", noProfile, time.Minute, nodes.Pending, "node installer"),
	Entry("until the installer's timeout", noProfile, installerTimeout, nodes.Failed, "node installer"),
	Entry("does not wait for what nobody installs", waiting("CreateContainerError", "apparmor profile not found x"), time.Second, nodes.Failed, "appArmor.enabled"),
	Entry("finds a runtime without AppArmor", waiting("CreateContainerError", "apparmor is not supported"), time.Second, nodes.Failed, "no AppArmor"),
	Entry("does not blame the node for an image", waiting("ErrImagePull", "no image seccomp:1"), installerTimeout, nodes.Pending, "cannot be pulled"),
	Entry("nor for a memory limit", exited(137, "OOMKilled", ""), time.Second, nodes.Pending, "toolbox.resources"),
	Entry("nor for being full", corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods"}, time.Second, nodes.Pending, "OutOfpods"),
)

var _ = It("The AppArmor installer gets its full time, however late the first proof failed", func() {
	pod := &corev1.Pod{Status: waiting("CreateContainerError", "apparmor profile not found x")}
	record := &nodes.Record{Since: start, With: nodes.Basis{InstallsAppArmor: true}}
	t := proofTask{proof: &record.AppArmor}
	labelled := start.Add(time.Hour)
	for now := labelled; record.AppArmor.Outcome != nodes.Failed; now = t.due() {
		Expect(now).To(BeTemporally("<", labelled.Add(2*installerTimeout)))
		result, _ := proofResult(pod, record, now)
		t.end(result, now)
	}
	Expect(record.AppArmor.Time).To(BeTemporally(">=", labelled.Add(installerTimeout)))
	Expect(record.AppArmor.Message).To(ContainSubstring("Delete the pod"))
})

var _ = It("A failure outlasts inconclusive tries, and the back-off grows to a limit", func() {
	t := proofTask{proof: &nodes.Proof{}}
	t.end(nodes.Proof{Outcome: nodes.Failed, Message: "cause"}, start)
	Expect(t.due()).To(Equal(start.Add(10 * time.Second)))
	t.end(notTried("quota"), start)
	Expect(t.due()).To(Equal(start.Add(20 * time.Second)))
	for range 100 {
		t.end(notTried("quota"), start)
	}
	Expect(t.due()).To(Equal(start.Add(30 * time.Minute)))
	Expect(t.proof).To(And(HaveField("Outcome", nodes.Failed), HaveField("Message", "cause")))
})

var _ = DescribeTable("The label", func(present string, seccomp, appArmor nodes.Outcome, want string) {
	Expect(bubblewrapNeeds(nodes.Record{Seccomp: nodes.Proof{Outcome: seccomp}, AppArmor: nodes.Proof{Outcome: appArmor}}, present)).To(Equal(want))
},
	Entry("is not given before a proof", "", nodes.Pending, nodes.Pending, ""),
	Entry("stands while a node is proved again", "seccomp", nodes.Pending, nodes.Pending, "seccomp"),
	Entry("goes when its own proof fails", "seccomp", nodes.Failed, nodes.Pending, ""),
	Entry("outlasts the failure of the other", "apparmor", nodes.Failed, nodes.Pending, "apparmor"),
	Entry("goes when both fail", "apparmor", nodes.Failed, nodes.Failed, ""),
	Entry("names the fewest profiles that work", "apparmor", nodes.Passed, nodes.Pending, "seccomp"),
)

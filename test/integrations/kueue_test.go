package integrations_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// applyQueue creates the queue that Kueue's guide starts with, which has only CPU and memory. It also lets a workload
// preempt those of a lower priority.
func applyQueue() {
	GinkgoHelper()
	apply(fmt.Sprintf(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: default-flavor}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default-flavor
          resources: [{name: cpu, nominalQuota: 9}, {name: memory, nominalQuota: 36Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team}
spec: {clusterQueue: %[1]s}`, namespace))
}

// takeQueue creates an urgent pod that needs all of the queue's CPU. No node matches it, so it uses none.
func takeQueue() {
	GinkgoHelper()
	apply(`
apiVersion: v1
kind: Pod
metadata:
  name: urgent
  labels: {kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/priority-class: urgent}
spec:
  nodeSelector: {pool: absent}
  containers:
    - name: main
      image: gatehouse.local/agent:dev
      resources: {requests: {cpu: 9}}
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`)
}

func releaseQueue() {
	GinkgoHelper()
	kubectl("delete", "pod", "urgent")
}

// kueuesExplanation runs the command that the message of a gated run gives.
func kueuesExplanation() string {
	GinkgoHelper()
	_, command, found := strings.Cut(theRun().Message, "kubectl ")
	Expect(found).To(BeTrue(), "the message gives no command")
	return strings.Join(strings.Fields(kubectl(strings.Fields(command)...)), " ")
}

var _ = Describe("With Kueue, a run", func() {
	const (
		queueLabel = "labels: {kueue.x-k8s.io/queue-name: team}"
		queued     = ", pod: {" + queueLabel + "}"
	)
	preemption := ContainSubstring("The pod was preempted (WorkloadEvictedDueToPreempted): Preempted to accommodate a workload")
	events := func(reason string) func() string {
		return func() string {
			return kubectl("get", "events", "--field-selector", "reason="+reason, "-o", "jsonpath={.items[*].message}")
		}
	}
	BeforeEach(applyQueue)

	It("is admitted by a queue of CPU and memory, and leaves no pod", func() {
		apply(manifest("AgentRun", "run", task("quick")+queued))
		Eventually(theRun).Should(haveReason("Completed"))
		Eventually(events("Admitted")).Should(ContainSubstring("Admitted by ClusterQueue " + namespace))
		Eventually(kubectl).WithArguments("get", "pods", "-o", "name").Should(BeEmpty())
	})

	It("that requests storage waits, and says where to read why", func() {
		apply(manifest("AgentRun", "run", task("quick")+queued+", toolbox: {resources: {requests: {ephemeral-storage: 1Mi}}}"))
		Eventually(theRun).Should(haveReason("SchedulingGated"))
		Eventually(kueuesExplanation).Should(ContainSubstring("resource ephemeral-storage unavailable in ClusterQueue"))

		kubectl("patch", "clusterqueue", namespace, "--type", "json", "-p", `[
			{"op": "add", "path": "/spec/resourceGroups/0/coveredResources/-", "value": "ephemeral-storage"},
			{"op": "add", "path": "/spec/resourceGroups/0/flavors/0/resources/-", "value": {"name": "ephemeral-storage", "nominalQuota": "1Gi"}}]`)
		Eventually(theRun).Should(And(haveReason("Completed"), HaveField("Attempts", 1)))
	})

	It("that is preempted fails with Kueue's message", func() {
		apply(manifest("AgentRun", "run", task("slow")+queued))
		Eventually(theRun).Should(haveReason("Working"))
		takeQueue()
		Eventually(theRun).Should(HaveField("Phase", "Failed"))
		Expect(theRun()).To(And(haveReason("PodLost"), HaveField("Message", preemption)))
	})

	It("with persistence queues again after a preemption, and goes on", func() {
		apply(manifest("AgentRun", "run", task("slow")+queued+", persistence: {size: 64Mi}"))
		Eventually(theRun).Should(haveReason("Working"))
		takeQueue()
		Eventually(theRun).Should(haveReason("SchedulingGated"))
		Eventually(events("Restarting")).Should(preemption)
		releaseQueue()
		Eventually(theRun).Should(And(haveReason("Working"), HaveField("Restarts", 1)))
	})

	It("that has not started uses no restart, however often it is preempted", func() {
		apply(manifest("AgentRun", "run", task("quick")+", pod: {"+queueLabel+", nodeSelector: {"+namespace+": here}}"))
		for range 3 {
			Eventually(theRun).Should(haveReason("Unschedulable"))
			takeQueue()
			Eventually(theRun).Should(haveReason("SchedulingGated"))
			releaseQueue()
		}
		Eventually(events("Restarting")).Should(preemption)

		kubectl("label", "nodes", "--all", namespace+"=here")
		Eventually(theRun).Should(And(haveReason("Completed"), HaveField("Attempts", 4), HaveField("Restarts", 0)))
	})
})

package upgrade_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// run is the name of an AgentRun in testdata/resources.yaml, and of its model's script.
type run string

func (r run) status() v1alpha1.AgentRunStatus {
	GinkgoHelper()
	return get[v1alpha1.AgentRun]("agentrun", string(r)).Status
}

func (r run) selector() string { return v1alpha1.RunLabel + "=" + string(r) }

func (r run) pods() []corev1.Pod {
	GinkgoHelper()
	return get[corev1.PodList]("pods", "-l", r.selector()).Items
}

func (r run) approvals() []v1alpha1.Approval {
	GinkgoHelper()
	return get[v1alpha1.ApprovalList]("approvals", "-l", r.selector()).Items
}

// awaitApproval waits until the run asks about a call of the tool, and returns the name of the Approval.
func (r run) awaitApproval(tool string) (name string) {
	GinkgoHelper()
	Eventually(func() string {
		for _, approval := range r.approvals() {
			if approval.Spec.Request.Tool == tool && approval.Phase() == v1alpha1.ApprovalPending {
				name = approval.Name
			}
		}
		return name
	}).ShouldNot(BeEmpty(), "%s does not ask about %s", r, tool)
	return name
}

func (r run) awaitParked() {
	GinkgoHelper()
	Eventually(r.status).Should(HaveField("Conditions", ContainElement(HaveField("Reason", v1alpha1.ReasonParked))))
	Eventually(r.pods).Should(BeEmpty())
}

func (r run) awaitEnd(phase v1alpha1.RunPhase) {
	GinkgoHelper()
	Eventually(func() bool { return r.status().Phase.Final() }).Should(BeTrue(), "%s does not end", r)
	Expect(r.status()).To(HaveField("Phase", phase))
}

// awaitCommand waits until the run is in the command that makes the file "started", and then waits for "released".
func (r run) awaitCommand() {
	GinkgoHelper()
	Eventually(func() error {
		return kubectlCommand("exec", "pod/"+r.status().PodName, "-c", "toolbox", "--", "ls", "/workspace/started").Run()
	}).Should(Succeed(), "%s does not start its command", r)
}

// releaseCommand lets that command end.
func (r run) releaseCommand() {
	GinkgoHelper()
	kubectl("exec", r.status().PodName, "-c", "toolbox", "--", "touch", "/workspace/released")
}

// agentImage returns the image of the agent in the run's one pod.
func (r run) agentImage() string {
	GinkgoHelper()
	return kubectl("get", "pods", "-l", r.selector(), "-o", `jsonpath={.items[*].spec.containers[?(@.name=="agent")].image}`)
}

// entry is a line of a journal. It is untyped, so that a comparison also sees the fields that today's types lack.
type entry = map[string]any

func (p plugin) journal(r run) (entries []entry) {
	GinkgoHelper()
	for line := range strings.Lines(p.run("logs", string(r), "-o", "json")) {
		var e entry
		Expect(json.Unmarshal([]byte(line), &e)).To(Succeed())
		entries = append(entries, e)
	}
	return entries
}

// callsRun returns the id of each call that was started, as TURN.NUMBER, once for each time that it was started.
func (r run) callsRun() (calls []any) {
	GinkgoHelper()
	for _, e := range newPlugin.journal(r) {
		if e["type"] == "intent" {
			calls = append(calls, e["call"])
		}
	}
	return calls
}

// modelRequests counts the requests that the scripted model got for the run's script.
func (r run) modelRequests() int {
	GinkgoHelper()
	var requests []any
	path := "/api/v1/namespaces/" + namespace + "/services/scripted-model:8080/proxy/requests/" + string(r)
	Expect(json.Unmarshal([]byte(kubectl("get", "--raw", path)), &requests)).To(Succeed())
	return len(requests)
}

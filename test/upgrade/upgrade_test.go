package upgrade_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/test/compat"
)

// The runs, by their state during the upgrade.
const (
	succeeded run = "succeeded"
	failed    run = "failed"
	parked    run = "parked"
	granted   run = "granted" // parked, with an approval for the whole run and changed deps
	waiting   run = "waiting" // for an Approval, in its pod
	busy      run = "busy"    // in the middle of a command
)

// record is what the old release showed of a run just before the upgrade.
type record struct {
	status  any
	journal []entry
	// approval is the name of the pending Approval, if the run has one.
	approval string
}

var before = map[run]record{}

func untypedStatus(r run) any { return get[map[string]any]("agentrun", string(r))["status"] }

func batchStatus() v1alpha1.AgentBatchStatus {
	return get[v1alpha1.AgentBatch]("agentbatch", "batch").Status
}

// thirdItem returns the run of the batch's third item, if it has one yet.
func thirdItem() run {
	return run(kubectl("get", "agentruns", "-l", v1alpha1.ItemLabel+"=2", "-o", "jsonpath={.items[*].metadata.name}"))
}

var _ = BeforeSuite(func() {
	Expect(*oldRelease).To(BeADirectory(), "start this suite with: make test-upgrade")
	oldPlugin := plugin(*oldRelease + "/bin/kubectl-gatehouse")
	DeferCleanup(logClusterOnFailure)

	By("installing the old release")
	kubectl("create", "namespace", namespace)
	kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	kubectl("create", "configmap", "scripts", "--from-file", "testdata/scripts")
	kubectl("apply", "-f", root+"hack/scriptedmodel/deployment.yaml")
	deploy(*oldTag, "install", "gatehouse", *oldRelease+"/src/charts/gatehouse", "--create-namespace")
	kubectl("rollout", "status", "deployment/scripted-model", "--timeout=5m")
	// The webhooks' Service can lag behind its pods.
	Eventually(func() error { return kubectlCommand("apply", "-f", "testdata/resources.yaml").Run() }).Should(Succeed())

	By("finishing two runs")
	oldPlugin.run("approve", succeeded.awaitApproval("write_file"))
	succeeded.awaitEnd(v1alpha1.RunSucceeded)
	failed.awaitEnd(v1alpha1.RunFailed)

	By("parking two runs")
	approval := granted.awaitApproval("write_file")
	granted.awaitParked()
	oldPlugin.run("approve", approval, "--scope", "run")
	pending := map[run]string{granted: granted.awaitApproval("edit_file"), parked: parked.awaitApproval("run_command")}
	granted.awaitParked()
	parked.awaitParked()

	By("leaving two runs in their pods, and a batch half done")
	pending[waiting] = waiting.awaitApproval("run_command")
	busy.awaitCommand()
	Eventually(batchStatus).Should(And(HaveField("SucceededItems", "0-1"), HaveField("AwaitingApproval", BeEquivalentTo(1))))
	kubectl("delete", "configmap", "items") // Only the batch's own copy of the items is left.

	for _, r := range []run{succeeded, failed, waiting, busy} {
		before[r] = record{status: untypedStatus(r), journal: oldPlugin.journal(r), approval: pending[r]}
	}
	// The old release keeps a parked run's journal only on its volume, where no plugin can read it.
	for _, r := range []run{parked, granted} {
		before[r] = record{approval: pending[r]}
	}

	// This is the command in docs/tasks/operating.md. Of the steps in CHANGELOG.md, only the new plugin concerns these resources.
	By("upgrading")
	deploy(newTag, "upgrade", "gatehouse", root+"charts/gatehouse", "--reset-then-reuse-values")
})

var _ = JustAfterEach(logClusterOnFailure)

var _ = Describe("After an upgrade", func() {
	It("kubectl lists all that the old release stored, and the policy is still valid", func() {
		listed := kubectl("get", "gatehouse")
		for r := range before {
			Expect(listed).To(ContainSubstring("agentrun.gatehouse.dev/%s ", r))
		}
		Expect(listed).To(ContainSubstring("agentbatch.gatehouse.dev/batch "))
		Expect(newPlugin.run("approvals", "--all")).To(ContainSubstring(before[parked].approval))
		kubectl("wait", "toolpolicy", "coding", "--for=condition=Ready", "--timeout=1m")
	})

	DescribeTable("a finished run keeps its status, journal and outputs", func(r run, ending string, files map[string]string) {
		Expect(compat.Lost(before[r].status, untypedStatus(r))).To(BeEmpty())
		Expect(before[r].journal).To(ContainElement(HaveKeyWithValue("type", "end")))
		Expect(compat.Lost(before[r].journal, newPlugin.journal(r))).To(BeEmpty())
		Expect(newPlugin.run("logs", string(r))).To(And(ContainSubstring("echo first"), ContainSubstring(ending)))
		Expect(newPlugin.files(string(r))).To(Equal(files))
	},
		Entry("if it succeeded", succeeded, "The report is written.", map[string]string{"out/log": "first\n", "out/report.md": "# Größe\n"}),
		Entry("if it failed", failed, "The model refuses.", map[string]string{"out/log": "first\n"}),
	)

	It("a parked run resumes in the new agent image, and repeats no call, turn or question", func() {
		Expect(parked.pods()).To(BeEmpty())
		Expect(command(string(newPlugin), "logs", string(parked), "-n", namespace).CombinedOutput()).To(ContainSubstring("on its volume"))
		newPlugin.run("approve", before[parked].approval)
		parked.awaitCommand()
		Expect(parked.agentImage()).To(Equal(agentImage(newTag)))
		parked.releaseCommand()

		parked.awaitEnd(v1alpha1.RunSucceeded)
		Expect(newPlugin.files(string(parked))).To(HaveKeyWithValue("out/log", "first\napproved\n"))
		Expect(parked.callsRun()).To(HaveExactElements("1.1", "2.1", "3.1"))
		Expect(parked.modelRequests()).To(Equal(4))
		Expect(parked.approvals()).To(HaveLen(1))
		Expect(parked.status().Restarts).To(BeZero())
	})

	It("a parked run keeps its approval for the whole run, and its deps", func() {
		newPlugin.run("approve", before[granted].approval)

		granted.awaitEnd(v1alpha1.RunSucceeded)
		Expect(newPlugin.files(string(granted))).To(Equal(map[string]string{
			"out/log": "set_deps\n", "out/before": "final", "out/after": "unasked", "out/deps": `"ticket":7` + "\n",
		}))
		Expect(granted.callsRun()).To(HaveExactElements("1.1", "2.1", "3.1", "4.1", "4.2"))
		Expect(newPlugin.run("logs", string(granted))).To(And(ContainSubstring("set_deps"), ContainSubstring("save_deps")))
		Expect(granted.modelRequests()).To(Equal(5))
		Expect(granted.approvals()).To(HaveLen(2))
	})

	It("a run that waits in its pod takes the decision, and finishes in that pod", func() {
		Expect(waiting.agentImage()).To(Equal(agentImage(*oldTag)))
		Expect(compat.Lost(before[waiting].journal, newPlugin.journal(waiting))).To(BeEmpty())
		newPlugin.run("approve", before[waiting].approval)

		waiting.awaitEnd(v1alpha1.RunSucceeded)
		Expect(newPlugin.files(string(waiting))).To(Equal(map[string]string{"out/log": "first\napproved\n"}))
		Expect(waiting.callsRun()).To(HaveExactElements("1.1", "2.1"))
		Expect(waiting.modelRequests()).To(Equal(3))
		Expect(waiting.approvals()).To(HaveLen(1))
		Expect(waiting.status().Attempts).To(BeEquivalentTo(1))
	})

	It("a command that was running ends undisturbed, and its old agent can ask the new manager", func() {
		Expect(busy.agentImage()).To(Equal(agentImage(*oldTag)))
		Expect(compat.Lost(before[busy].journal, newPlugin.journal(busy))).To(BeEmpty())
		busy.releaseCommand()
		newPlugin.run("approve", busy.awaitApproval("run_command"))

		busy.awaitEnd(v1alpha1.RunSucceeded)
		Expect(newPlugin.files(string(busy))).To(Equal(map[string]string{"out/log": "started\nended\napproved\n"}))
		Expect(busy.callsRun()).To(HaveExactElements("1.1", "2.1"))
		Expect(busy.modelRequests()).To(Equal(3))
		Expect(busy.approvals()).To(HaveLen(1))
		Expect(busy.status().Attempts).To(BeEquivalentTo(1))
	})

	It("a batch runs the rest of its items from the old copy, and runs no item twice", func() {
		// The third item still waits for a person, which does not hold back the fourth.
		Eventually(batchStatus).Should(HaveField("SucceededItems", "0-1,3"))
		newPlugin.run("approve", thirdItem().awaitApproval("write_file"))

		Eventually(func() bool { return batchStatus().Phase.Final() }).Should(BeTrue())
		Expect(batchStatus()).To(And(HaveField("Phase", v1alpha1.RunSucceeded), HaveField("SucceededItems", "0-3")))
		Expect(strings.Split(strings.TrimSpace(newPlugin.run("batch", "results", "batch")), "\n")).To(ContainElements(
			HaveSuffix("Visited first in Oslo"), HaveSuffix("Visited second in Washington, D.C."),
			HaveSuffix("Visited third in Lima"), HaveSuffix("Visited fourth in Zürich"),
		))
		Expect(newPlugin.files("batch/batch")).To(Equal(map[string]string{
			"first/out/log": "once\n", "second/out/log": "once\n", "third/out/log": "once\n", "third/out/note": "approved", "fourth/out/log": "once\n",
		}))
		Expect(run("batch").modelRequests()).To(Equal(2 + 2 + 3 + 2))
		Expect(thirdItem().approvals()).To(HaveLen(1))
	})
})

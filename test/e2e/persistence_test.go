package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

func (r *run) persistent(parkAfter time.Duration) *run {
	r.spec.Persistence = &v1alpha1.Persistence{Size: new(resource.MustParse("32Mi")), ParkAfter: &metav1.Duration{Duration: parkAfter}}
	return r
}

// pods lists the pods of the spec's runs.
func pods() string { return kubectl("get", "pods", "-l", v1alpha1.RunLabel, "-o", "name") }

// hasNoPod waits for the run to have no pod, for the reason given.
func (r *run) hasNoPod(reason string) *run {
	GinkgoHelper()
	Eventually(r.state).Should(HaveField("Reason", reason))
	Eventually(pods).Should(BeEmpty())
	return r
}

// createsFile waits until a call has made a file in the workspace.
func (r *run) createsFile(file string) *run {
	GinkgoHelper()
	Eventually(func() (string, error) {
		return tryKubectl("", "exec", r.pod(), "-c", "toolbox", "--", "ls", "/workspace/"+file)
	}).ShouldNot(BeEmpty())
	return r
}

func (r *run) killAgent() {
	GinkgoHelper()
	out, err := try("", root+"hack/cluster/fault.sh", "kill", namespace, r.pod(), "agent")
	Expect(err).NotTo(HaveOccurred(), out)
}

var _ = Describe("A run with persistence", func() {
	DescribeTable("has no pod while it waits, and then goes on with all of its files", func(backend v1alpha1.Sandbox) {
		url, _ := serveCalendar()
		r := newRun(
			shell("echo 1 > /tmp/t; echo 2 > ~/h; echo 3 > w; cat "+podlayout.JournalFile+" ../state/* /scratch/fingerprint-key"),
			call("edit_file", args{"path": "src/leap.c", "old_text": "4", "new_text": "5"}),
			shell("cat /tmp/t ~/h w"),
		).under(`{profile: coding, gating: {default: allow, rules: [{tools: [edit_file], action: approve}]}, sandbox: {backends: [` + string(backend) + `]}}`).persistent(0)
		r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: url, SecretRef: &v1alpha1.SecretReference{Name: "git"}}}
		approval := r.start().asks()
		r.hasNoPod(v1alpha1.ReasonParked)
		kubectl("delete", "pod", "git") // nothing is cloned again
		approve(approval)

		status := r.succeeds().get().Status
		Expect([]int32{status.Attempts, status.Restarts}).To(HaveExactElements(int32(2), int32(0)))
		Expect(r.results()).To(HaveExactElements(Not(ContainSubstring(`"type"`)), HavePrefix("Replaced"), HavePrefix("1\n2\n3\n")))
		Expect(strings.Count(r.results()[0], "cat: ")).To(Equal(3))
		Expect(r.requests()).To(HaveLen(4))
		Expect(pluginPrints("cp", r.name, "--patch")).To(And(ContainSubstring("year % 5"), ContainSubstring("b/w")))
	},
		Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
		Entry("under Landlock", v1alpha1.SandboxLandlock),
	)

	It("lets an Approval expire on time with no pod, and uses no active time meanwhile", func() {
		r := newRun(write("a", "x")).under(`{approvals: {timeout: 12s}}`).persistent(0)
		r.spec.Limits.ActiveTime = &metav1.Duration{Duration: 8 * time.Second}
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered).results()).To(ConsistOf(ContainSubstring("expired")))
		Expect(r.journal()).To(ContainElement(And(HaveField("Type", journal.Leave), HaveField("Reason", v1alpha1.ReasonParked))))
	})

	It("repeats no call when its agent is killed, and fails when its restarts are used up", func() {
		r := newRun(shell("echo x >> first; sleep 600"), shell("cat first > second; sleep 600")).inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(time.Hour)
		r.spec.Persistence.MaxRestarts = new(int32(1))
		r.start().createsFile("first").killAgent()
		r.createsFile("second")
		Expect(kubectl("exec", r.pod(), "-c", "toolbox", "--", "cat", "/workspace/second")).To(Equal("x\n"))
		Expect(r.results()).To(ConsistOf(ContainSubstring("interrupted")))

		r.killAgent()
		Expect(r.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodFailed).state().Message).To(ContainSubstring("maxRestarts"))
		Expect(r.journal()).To(ContainElement(HaveField("Type", journal.Resume)))
		Eventually(pods).Should(BeEmpty())
	})

	It("can be suspended, and still gives its outputs when it is cancelled then", func() {
		r := newRun(write("out/a", "kept"), write("b", "x")).persistent(time.Hour).start()
		r.asks()
		r.patch(`{"suspend":true}`)
		Expect(r.hasNoPod(v1alpha1.ReasonSuspended).state().Phase).To(Equal(v1alpha1.RunSuspended))
		r.patch(`{"cancel":true}`)
		Expect(r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).files()).To(Equal(map[string]string{"out/a": "kept"}))
	})

	It("goes on when tools fill its volume, also in a new pod", func() {
		r := newRun(shell("head -c 1G /dev/zero > fill"), call("run_command", args{"command": "rm fill", "escalate": true}), write("a", "fits")).
			inToolbox(v1alpha1.SandboxBubblewrap, v1alpha1.Toolbox{}).persistent(0).start()
		approval := r.asks()
		r.hasNoPod(v1alpha1.ReasonParked)
		approve(approval)
		Expect(r.succeeds().results()).To(HaveExactElements(ContainSubstring("No space left"), "[Exit status 0.]", HavePrefix("Wrote")))
	})

	It("fails by name if its claim is deleted", func() {
		r := newRun(write("a", "x")).persistent(0).start()
		approval := r.asks()
		kubectl("delete", "pvc", r.hasNoPod(v1alpha1.ReasonParked).get().Status.ClaimName)
		approve(approval)
		r.ends(v1alpha1.RunFailed, v1alpha1.ReasonVolumeLost)
	})
})

var _ = Describe("Any run", func() {
	It("keeps its journal when its agent is killed", func() {
		r := newRun(write("out/a", "x"), write("b", "x")).start()
		r.asks()
		r.killAgent()
		Expect(r.ends(v1alpha1.RunFailed, v1alpha1.ReasonPodFailed).journal()).To(ContainElements(HaveField("Type", journal.Intent), HaveField("Type", journal.End)))
		Eventually(pods).Should(BeEmpty())
	})

	It("goes further when its limits are raised, and is deleted after its TTL", func() {
		r := newRun(write("a", "x"), write("out/b", "x")).with(func(s *v1alpha1.AgentRunSpec) { s.Limits.Turns = 1 }).start()
		approval := r.asks()
		r.patch(`{"limits":{"turns":3}}`)
		approve(approval)
		r.succeeds().patch(`{"ttlSecondsAfterFinished":1}`)
		Eventually(func() string { return kubectl("get", "agentruns,configmaps,pods", "-o", "name") }).ShouldNot(ContainSubstring(r.name))
		Expect(kubectl("get", "approvals", "-o", "name")).To(ContainSubstring(approval.Name))
	})

	It("does not start by itself when it is restored from a backup", func() {
		r := newRun().start().succeeds()
		backup := r.get()
		backup.UID, backup.ResourceVersion, backup.Status = "", "", v1alpha1.AgentRunStatus{}
		kubectl("delete", "agentrun", r.name)
		kubectlWith(toYAML(backup), "create", "-f", "-")
		r.stalls(v1alpha1.ReasonRestored, "kubectl annotate")
		Expect(r.requests()).To(HaveLen(1))

		kubectl("annotate", "agentrun", r.name, v1alpha1.AdmittedAnnotation+"-")
		Expect(r.succeeds().requests()).To(HaveLen(2))
	})
})

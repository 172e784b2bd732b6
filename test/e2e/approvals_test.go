package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// person is a user with groups, as kubectl's flags.
type person []string

var (
	carl = person{"--as=carl", "--as-group=runners", "--as-group=approvers", "--as-group=dev"}
	dana = person{"--as=dana", "--as-group=approvers", "--as-group=dev"}
	sam  = person{"--as=sam", "--as-group=approvers", "--as-group=sre"}
	ron  = person{"--as=ron", "--as-group=runners", "--as-group=sre"}
)

func (p person) patch(a *v1alpha1.Approval, spec string) []string {
	return append([]string{"patch", "approval", a.Name, "--type", "merge", "-p", `{"spec":` + spec + `}`}, p...)
}

func (p person) decides(a *v1alpha1.Approval, spec string) {
	GinkgoHelper()
	kubectl(p.patch(a, spec)...)
}

func (p person) isRefused(a *v1alpha1.Approval, spec, why string) {
	GinkgoHelper()
	Expect(refusal("", p.patch(a, spec)...)).To(ContainSubstring(why))
}

const (
	yes         = `{"decision":"approve"}`
	devApproves = `approvals: {approvers: {groups: [dev]}}`
	sreGuardsCI = `approvals: {approvers: {groups: [sre]}}, gating: {rules: [
		{categories: [write], inside: [ci], action: approve}, {categories: [write], inside: [keys], action: block}]}`
)

func edited(arguments string) string {
	return `{"decision":"approve","editedArguments":` + arguments + `}`
}

var _ = Describe("Approvals", func() {
	BeforeEach(func() {
		letNameSecrets("--group=runners")
		kubectl("create", "rolebinding", "approvers", "--clusterrole=gatehouse-approver", "--group=approvers")
		kubectl("create", "rolebinding", "runners", "--clusterrole=gatehouse-runner", "--group=runners")
	})

	It("are decided by each policy's own approvers in turn, and not by the run's creator", func() {
		applyGuardrail(sreGuardsCI)
		r := newRun(write("ci/a", "x")).under(`{approvals: {approvers: {groups: [dev]}, allowSelfApproval: false}}`).startAs(carl)
		Expect(r.get().Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "carl"))
		kubectl(append([]string{"annotate", "agentrun", r.name, "--overwrite", v1alpha1.CreatorAnnotation + "=other"}, carl...)...)
		Expect(r.get().Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "carl"))

		first := r.asks()
		carl.isRefused(first, yes, "forbids self-approval")
		sam.isRefused(first, yes, "sam is not an approver")
		sam.isRefused(first, `{"decision":"reject"}`, "group dev")
		dana.isRefused(first, `{"decision":"approve","decidedBy":"sam"}`, "decidedBy")
		dana.decides(first, yes)
		carl.isRefused(first, `{"decision":"reject"}`, "dana has already decided")

		second := r.asks()
		Expect(second.Spec.Request.Reason).To(HavePrefix("ClusterToolPolicy/"))
		dana.isRefused(second, yes, "group sre")
		ron.isRefused(second, yes, `cannot patch resource "approvals"`)
		sam.decides(second, yes)

		Expect(r.succeeds().files()).To(HaveKey("ci/a"))
		Expect(r.journal()).To(ContainElements(HaveField("DecidedBy", "dana"), HaveField("DecidedBy", "sam")))
	})

	It("take an edit only if it can run, and ask the approvers that it concerns", func() {
		applyGuardrail(sreGuardsCI)
		r := newRun(write("notes", "model's")).under("{" + devApproves + "}").start()
		first := r.asks()
		dana.isRefused(first, edited(`{"path":"notes"}`), "content")
		dana.isRefused(first, edited(`{"path":"keys/a","content":"x"}`), "the edited call is blocked")
		dana.isRefused(first, `{"editedArguments":{"path":"a","content":"x"}}`, "together with decision")
		Expect(r.asks().Name).To(Equal(first.Name))
		dana.decides(first, edited(`{"path":"ci/a","content":"dana's"}`))

		second := r.asks()
		Expect(second.Spec.Request.Preview).To(ContainSubstring("+dana's"))
		sam.decides(second, edited(`{"path":"ci/a","content":"sam's"}`))

		By("asking dana again, who has not seen sam's edit")
		dana.decides(r.asks(), yes)
		Expect(r.succeeds().files()).To(Equal(map[string]string{"ci/a": "sam's"}))
		Expect(r.results()).To(ConsistOf(And(ContainSubstring("A person edited this call"), ContainSubstring("sam's"))))
	})

	It("cover, for the run, the same programs and subcommands but an interpreter only with the same code", func() {
		const interpreter = `python3 -c 'open("p", "a").write("x")'`
		const other = `python3 -c 'open("p", "a").write("y")'`
		r := newRun(shell("touch a"), shell("touch b && ls"), shell("mkdir c"), shell(interpreter), shell(interpreter), shell(other)).
			under(`{profile: coding, commands: {default: approve, rules: [{readOnly: true, action: allow}]}}`).start()
		const forRun = `{"decision":"approve","scope":"run"}`
		touch := r.asks()
		Expect(touch.Spec.Request).To(And(HaveField("RunScope", HaveSuffix("only: touch")), HaveField("Preview", HavePrefix("touch a "))))
		dana.decides(touch, forRun)
		for _, next := range []struct{ summary, decision string }{{"mkdir c", yes}, {interpreter, forRun}, {other, `{"decision":"reject"}`}} {
			approval := r.asks()
			Expect(approval.Spec.Request.Summary).To(Equal(next.summary))
			dana.decides(approval, next.decision)
		}
		Expect(r.succeeds().files()).To(Equal(map[string]string{"a": "", "b": "", "p": "xx"}))
	})

	It("show a diff, and ask again if the file has changed since", func() {
		r := newRun(call("edit_file", args{"path": "a", "old_text": "absent", "new_text": "x"}), write("a", "new\n")).
			withFiles(map[string]string{"a": "old\n"}).start()
		first := r.asks()
		Expect(first.Spec.Request.Preview).To(ContainSubstring("-old\n+new\n"))
		kubectl("exec", r.pod(), "-c", "toolbox", "--", "bash", "-c", "echo other > /workspace/a")
		dana.decides(first, yes)

		second := r.asks()
		Expect(second.Spec.Request).To(And(HaveField("Preview", ContainSubstring("-other\n")), HaveField("Reason", ContainSubstring("the file has changed"))))
		dana.decides(second, `{"decision":"reject"}`)
		Expect(r.succeeds().files()).To(Equal(map[string]string{"a": "other\n"}))
		Expect(r.journal()).To(ContainElement(HaveField("Phase", journal.Void)))
	})

	It("list what a rehearsal did, which has no effect", func() {
		files := map[string]string{"kept": "1", "changed": "1", "deleted": "1"}
		r := newRun(shell("touch created /tmp/left; echo 2 > changed; rm deleted"), shell("ls /tmp")).withFiles(files).
			under(`{profile: coding, approvals: {rehearse: true}, commands: {default: approve, rules: [{readOnly: true, action: allow}]}}`).start()
		approval := r.asks()
		Expect(approval.Spec.Request.Rehearsal).To(And(HaveField("Completed", true), HaveField("Message", ContainSubstring("rehearsal")),
			HaveField("Created", []string{"created"}), HaveField("Changed", []string{"changed"}), HaveField("Deleted", []string{"deleted"})))
		dana.decides(approval, `{"decision":"reject"}`)
		Expect(r.succeeds().files()).To(Equal(files))
		Expect(r.results()[1]).NotTo(ContainSubstring("left"))
	})

	It("escape a model's tricks, and say where to read what they cannot show", func() {
		const tricks = "\x1b[2J\u202e\u009b"
		content := tricks + strings.Repeat("0123456789\n", 40_000) + "the end"
		r := newRun(write("a"+tricks, content))
		r.script.Turns[1].Say = "done" + tricks
		approval := r.start().asks()

		exact := approval.Spec.Request.ExactArguments
		Expect(exact.Message).To(And(ContainSubstring("cut"), ContainSubstring("invisible"), ContainSubstring("kubectl gatehouse approvals")))
		stored := kubectl(append([]string{"get", "configmap", exact.ConfigMaps[0], "-o", "json"}, dana...)...)
		Expect(string(decode[corev1.ConfigMap](stored).BinaryData[v1alpha1.OutputPartKey])).To(ContainSubstring("the end"))
		log := kubectl("logs", r.pod())
		dana.decides(approval, yes)

		Expect(r.succeeds().files()).To(Equal(map[string]string{"a" + tricks: content}))
		for _, shown := range []string{
			kubectl("get", "gatehouse,events", "-o", "yaml"), kubectl("get", "approvals", "-o", "json"), kubectl("describe", "approvals,agentruns"),
			kubectl("get", "agentrun", r.name, "-o", "jsonpath={.status.output}"), log,
		} {
			Expect(strings.ContainsAny(shown, "\x1b\u202e\u009b")).To(BeFalse())
		}
	})
})

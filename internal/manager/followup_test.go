package manager_test

import (
	"bytes"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

var _ = Describe("A follow-up", func() {
	const more = "prompt: More., continueFrom: {run: first}"
	var first *agent
	continuing := gatewayrpc.Start{Sandbox: v1alpha1.SandboxBubblewrap, Features: []string{gatewayrpc.FeatureContinue}}
	create := func(user client.Client, name, spec string) error { return user.Create(ctx, parse(runYAML(name, spec))) }
	run := func(name string) *v1alpha1.AgentRun { return fetch(&v1alpha1.AgentRun{ObjectMeta: named(name)}) }
	BeforeEach(func() {
		first = startRun("first", "unattended: true", "ttlSecondsAfterFinished: 999", "parallelToolCalls: true", "deps: {id: 9007199254740993}",
			"limits: {turns: 7, tokens: 100}", "outputs: {paths: [docs]}", `workspace: {files: {a: x}, git: {url: "https://git.example.com/a.git"}}`)
		Expect(first.Finish(ctx, succeeded(noise(1_000_001)))).To(Succeed())
	})

	It("copies what it leaves unset, and its manifest can be applied again", func() {
		short := runYAML("second", more+", limits: {turns: 3}, workspace: {files: {b: z}}")
		Expect(apply(short, "--server-side")).To(Succeed())
		want := first.run.Spec.DeepCopy()
		want.Prompt, want.ContinueFrom = "More.", &v1alpha1.ContinueFrom{Run: "first", UID: first.run.UID}
		want.Unattended, want.TTLSecondsAfterFinished, want.Limits.Turns, want.Workspace.Files["b"] = nil, nil, 3, "z"
		Expect(run("second").Spec).To(Equal(*want))

		Expect(admin.Delete(ctx, first.run)).To(Succeed())
		Expect(apply(short, "--server-side")).To(Succeed())
		Expect(apply(short)).To(Succeed())
		Eventually(func() (string, error) { return kubectl(short, "replace", "-f", "-") }).Should(ContainSubstring("replaced")) // The status changes meanwhile.
		Expect(run("second")).To(And(HaveField("Spec", *want), HaveField("Generation", int64(1))))
		Expect(patch(admin, run("second"), "spec: {continueFrom: {uid: other}}")).To(failWith("immutable"))
	})

	It("needs the right to read the run and its archive, and tells others nothing of it", func() {
		role := &rbacv1.Role{ObjectMeta: named("some"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"agentruns"}, Verbs: []string{"create"}}}}
		Expect(admin.Create(ctx, role)).To(Succeed())
		Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named("some"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "some"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "team"}},
		})).To(Succeed())
		config := rest.CopyConfig(adminConfig)
		config.Impersonate = rest.ImpersonationConfig{UserName: "carol", Groups: []string{"team"}}
		carol := clientFor(config)
		try := func() error { return create(carol, "second", more) }
		grant := func(group, resource string) {
			role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{"get"}})
			Expect(admin.Update(ctx, role)).To(Succeed())
		}
		Eventually(try).Should(failWith("you may not get agentruns"))
		Expect(create(carol, "second", "prompt: More., continueFrom: {run: none}")).To(failWith("you may not get agentruns"))

		By("admitting a restored copy, without the UID that opens the archive")
		restored := "copy, annotations: {" + v1alpha1.AdmittedAnnotation + ": then}"
		Expect(create(carol, restored, task+", continueFrom: {run: first, uid: "+string(first.run.UID)+"}")).To(Succeed())
		Expect(run("copy").Spec).To(And(HaveField("ContinueFrom.UID", BeEmpty()), HaveField("Deps", BeNil())))

		grant(v1alpha1.GroupVersion.Group, "agentruns")
		Eventually(try).Should(failWith("you may not get configmaps"))
		grant("", "configmaps")
		Eventually(try).Should(Succeed())
	})

	It("is refused if it cannot start from that run", func() {
		createRun("busy")
		for spec, message := range map[string]string{
			"prompt: More., continueFrom: {run: none}":                      "there is no run none",
			"prompt: More., continueFrom: {run: busy}":                      "has not ended",
			"prompt: More., continueFrom: {run: first, uid: other}":         "is now another run",
			more + `, workspace: {git: {url: "https://git.example.com/b"}}`: "must be the repository of first",
			more + ", workspace: {git: {ref: other}}":                       "starts where first left off",
		} {
			Expect(create(admin, "second", spec)).To(failWith(message))
		}
		template := "{spec: {" + task + ", continueFrom: {run: first}}}"
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentBatchKind, "b", "spec: {items: [{a: b}], template: "+template+"}")))).To(failWith("is for a single run"))
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, "s", `spec: {schedule: "@daily", runTemplate: `+template+"}")))).To(failWith("is for a single run"))
	})

	It("is the only run that gets the archive, and only while the earlier run exists", func() {
		Expect(startRun("other").EarlierArchive(ctx, gatewayrpc.EarlierArchive{}, io.Discard)).To(beRefusedWith(gatewayrpc.StatusRefused, "no spec.continueFrom"))
		Expect(create(admin, "second", more)).To(Succeed())
		a := newAgent(run("second"))
		Expect(a.Start(ctx, continuing)).To(Succeed())
		var content bytes.Buffer
		Expect(a.EarlierArchive(ctx, gatewayrpc.EarlierArchive{}, &content)).To(Succeed())
		Expect(bytes.Equal(content.Bytes(), noise(1_000_001))).To(BeTrue())

		Expect(admin.Delete(ctx, first.run)).To(Succeed())
		Expect(startRun("first").Finish(ctx, succeeded(noise(10)))).To(Succeed())
		Expect(a.Earlier(ctx)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, "was deleted"))
	})

	It("fails on an agent that would ignore continueFrom", func() {
		typed := v1alpha1.AgentRunSpec{Prompt: "More.", ContinueFrom: &v1alpha1.ContinueFrom{Run: "first"}} // Its model is empty, not absent.
		Expect(admin.Create(ctx, &v1alpha1.AgentRun{ObjectMeta: named("second"), Spec: typed})).To(Succeed())
		Expect(newAgent(run("second")).Start(ctx, started)).To(Succeed())
		Expect(run("second")).To(haveCondition(v1alpha1.ConditionSucceeded, metav1.ConditionFalse, v1alpha1.ReasonAgentError))
	})
})

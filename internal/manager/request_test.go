package manager_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

var _ = Describe("An AgentRequest", func() {
	const (
		fixBug   = "templateRef: {name: fix}, parameters: {task: a bug}"
		followUp = "continueFrom: {request: one, message: More.}"
	)
	var (
		alice, bob client.Client
		template   *v1alpha1.AgentTemplate
	)
	forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")
	requestYAML := func(name, spec string) string { return manifest(v1alpha1.AgentRequestKind, name, "spec: {"+spec+"}") }
	create := func(user client.Client, name, spec string) error {
		return user.Create(ctx, parse(requestYAML(name, spec)))
	}
	request := func(name string) *v1alpha1.AgentRequest { return &v1alpha1.AgentRequest{ObjectMeta: named(name)} }
	ended := func(reason string) OmegaMatcher {
		return haveCondition(v1alpha1.ConditionFinished, metav1.ConditionTrue, reason)
	}
	waiting := func(reason string) OmegaMatcher {
		return haveCondition(v1alpha1.ConditionStuck, metav1.ConditionTrue, reason)
	}
	runOf := func(name string) *v1alpha1.AgentRun {
		GinkgoHelper()
		Eventually(current(request(name))).Should(HaveField("Status.RunUID", Not(BeEmpty())))
		return fetch(&v1alpha1.AgentRun{ObjectMeta: named(fetch(request(name)).Status.RunName)})
	}
	start := func(name string) *agent {
		GinkgoHelper()
		a := newAgent(runOf(name))
		Expect(a.Start(ctx, started)).To(Succeed())
		return a
	}
	holder := func(name, role string) client.Client {
		GinkgoHelper()
		Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named(name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: release + "-" + role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
		})).To(Succeed())
		config := rest.CopyConfig(adminConfig)
		config.Impersonate = rest.ImpersonationConfig{UserName: name}
		user, err := client.New(config, client.Options{Mapper: admin.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		Eventually(func() error { return user.List(ctx, &v1alpha1.AgentRequestList{}, client.InNamespace(namespace)) }).Should(Succeed())
		return user
	}
	createTemplate := func(name string) {
		GinkgoHelper()
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentTemplateKind, name, `spec:
  parameters: {type: object, required: [task], properties: {task: {type: string}}}
  runMetadata: {labels: {team: web}}
  run:
    prompt: "Fix {{ params.task }}."
    instructions: Be brief.
    model: {name: "custom:test", baseURL: "https://models.example.com/v1", apiKeySecretRef: {name: llm, key: apiKey}}`)))).To(Succeed())
	}
	BeforeEach(func() {
		alice, bob, template = holder("alice", "requester"), holder("bob", "requester"), &v1alpha1.AgentTemplate{ObjectMeta: named("fix")}
		createTemplate("fix")
	})

	It("makes one run in the requester's name, and keeps its result when the run and the template are gone", func() {
		createPolicy("strict", "approvals: {allowSelfApproval: false}")
		Expect(patch(admin, template, "spec: {run: {policyRef: {name: strict}}}")).To(Succeed())
		own := requestYAML("one, labels: {team: other}, annotations: {note: x, gatehouse.dev/creator: bob, gatehouse.dev/origin: gatehouse.dev/batch=b}", fixBug)
		Expect(apply(own, "--as", "alice")).To(Succeed())
		a := start("one")
		Expect(a.run.Name).To(Equal("one"))
		Expect(a.run.Spec.Prompt).To(Equal("Fix a bug."))
		Expect(a.run.Labels).To(Equal(map[string]string{"team": "web", v1alpha1.RequestLabel: "one", v1alpha1.TemplateLabel: "fix"}))
		Expect(a.run.Annotations).To(And(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"), Not(HaveKey("note"))))
		Expect(owned.Origin(a.run).String()).To(Equal("gatehouse.dev/request=one,gatehouse.dev/template=fix"))
		Expect(a.sync("").Creator).To(Equal("alice"))

		q := a.ask(func(ask *gatewayrpc.Ask) { ask.NoSelfApproval = true })
		Expect(q.approval.Spec.Request.Context.Requester).To(Equal("alice"))
		Expect(q.decide("alice", "approve")).To(failWith("self-approval"))
		Eventually(current(request("one"))).Should(And(havePhase(v1alpha1.RunAwaitingApproval), HaveField("Status.PendingApproval", q.approval.Name)))
		Expect(q.decide("carol", "approve")).To(Succeed())

		Expect(patch(admin, a.run, "spec: {ttlSecondsAfterFinished: 0}")).To(Succeed())
		end := succeeded(nil)
		end.Output = "Fixed."
		Expect(a.Finish(ctx, end)).To(Succeed())
		Eventually(allRuns).Should(BeEmpty())
		Eventually(audited).Should(ContainElements(
			auditLine("run.started", "creator", "alice", "request", "one", "template", "fix"),
			auditLine("approval.decided", "requester", "alice", "decidedBy", "carol", "request", "one", "template", "fix")))
		Expect(admin.Delete(ctx, template)).To(Succeed())
		done := fetch(request("one"))
		Expect(done).To(And(ended(v1alpha1.ReasonCompleted), HaveField("Status.Output", "Fixed.")))
		Expect(apply(own, "--as", "alice")).To(Succeed())
		Expect(fetch(done)).To(Equal(done))
		Expect(create(alice, "one", fixBug)).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))

		Expect(patch(alice, done, "spec: {ttlSecondsAfterFinished: 999}")).To(Succeed())
		Expect(kubectl("", "wait", "--for=condition=Finished", "agentrequest/one")).To(ContainSubstring("condition met"))
		Expect(allRuns()).To(BeEmpty())
		Expect(patch(alice, done, "spec: {ttlSecondsAfterFinished: 0}")).To(Succeed())
		Eventually(func() error { return admin.Get(ctx, client.ObjectKeyFromObject(done), done) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("is refused at once if it can have no run", func() {
		Expect(create(alice, "one", "templateRef: {name: fxi}")).To(failWith("no AgentTemplate fxi; it has fix"))
		Expect(create(alice, "one", "templateRef: {name: a/b}")).To(failWith("must be the name of an AgentTemplate"))
		Expect(create(alice, "one", "templateRef: {name: fix}")).To(failWith("spec.parameters", "task"))
		Expect(create(alice, "one", "templateRef: {name: fix}, parameters: {task: a, model: b}")).To(failWith("spec.parameters", "model"))
		Expect(create(alice, "one", "templateRef: {name: fix}, parameters: {task: "+strings.Repeat("a", 1<<20)+"}")).To(failWith("leave room for its status"))
		Expect(create(alice, "one, finalizers: [example.com/keep]", fixBug)).To(failWith("finalizers"))
		Expect(create(alice, "one, ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: b}]", fixBug)).To(forbidden)

		guardrail := parse(manifest(v1alpha1.ClusterToolPolicyKind, namespace,
			"spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "+namespace+"}}, runs: {limits: {turns: 5}}}"))
		Expect(patch(admin, template, "spec: {run: {limits: {turns: 9}}}")).To(Succeed())
		Expect(admin.Create(ctx, guardrail)).To(Succeed())
		DeferCleanup(func() { Expect(admin.Delete(ctx, guardrail)).To(Succeed()) })
		Expect(create(alice, "one", fixBug)).To(failWith("run.spec.limits.turns"))
	})

	It("waits for a template that its author could create, and then must fit it", func() {
		Expect(create(admin, "fits", "templateRef: {name: later}, parameters: {task: a}")).To(Succeed())
		Expect(create(admin, "lacks", "templateRef: {name: later}")).To(Succeed())
		Eventually(current(request("lacks"))).Should(waiting(v1alpha1.ReasonTemplateNotFound))
		createTemplate("later")
		Expect(runOf("fits").Spec.Prompt).To(Equal("Fix a."))
		Eventually(current(request("lacks"))).Should(And(ended(v1alpha1.ReasonInvalid), havePhase(v1alpha1.RunFailed)))
	})

	It("finds the run that the manager made just before a crash, and takes no other", func() {
		createRun("one")
		Expect(create(admin, "one", "templateRef: {name: gone}")).To(Succeed())
		Eventually(current(request("one"))).Should(waiting(v1alpha1.ReasonTemplateNotFound))
		r, origin := fetch(request("one")), map[string]string{v1alpha1.RequestLabel: "one"}
		made := &v1alpha1.AgentRun{Spec: allRuns()[0].Spec, ObjectMeta: owned.FromTemplate(r, v1alpha1.AgentRequestKind, "one-"+string(r.UID[:5]), v1alpha1.TemplateMetadata{}, origin)}
		owned.SetOrigin(&made.ObjectMeta, origin)
		Expect(clientFor(managerConfig).Create(ctx, made)).To(Succeed())
		Expect(start("one").run.UID).To(Equal(made.UID))
	})

	It("gives its run another name if its own is taken, and fails if that run is deleted", func() {
		foreign := createRun("one")
		Expect(create(alice, "one", fixBug)).To(Succeed())
		run := runOf("one")
		Expect(run.Name).To(HavePrefix("one-"))
		Expect(admin.Delete(ctx, run)).To(Succeed())
		Eventually(current(request("one"))).Should(ended(v1alpha1.ReasonRunDeleted))
		Expect(allRuns()).To(ConsistOf(HaveField("UID", foreign.UID)))
	})

	It("leaves a schedule and a batch the names of their runs", func() {
		const idle = "spec: {suspend: true, templateRef: {name: fix}, "
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, "nightly", idle+`parameters: {task: a}, schedule: "@yearly"}`)))).To(Succeed())
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentBatchKind, "all", idle+"items: [{task: a}]}")))).To(Succeed())
		b := &v1alpha1.AgentBatch{ObjectMeta: named("all")}
		Eventually(current(b)).Should(HaveField("Status.Conditions", Not(BeEmpty())))
		Eventually(current(&v1alpha1.AgentSchedule{ObjectMeta: named("nightly")})).Should(HaveField("Status.Conditions", Not(BeEmpty())))

		for _, name := range []string{"nightly-31000000", owned.ByBatch(fetch(b), v1alpha1.BatchRun{Try: 2})} {
			Expect(create(alice, name, fixBug)).To(Succeed())
			Expect(runOf(name).Name).To(HavePrefix(name + "-"))
		}
		Expect(create(alice, "build-31000000", fixBug)).To(Succeed())
		Expect(runOf("build-31000000").Name).To(Equal("build-31000000"))
	})

	It("does not hold back a copy of its run, which says why it does not start", func() {
		Expect(create(alice, "one", fixBug)).To(Succeed())
		run := runOf("one")
		copied := &v1alpha1.AgentRun{ObjectMeta: named("copy"), Spec: run.Spec}
		copied.Labels, copied.Annotations, copied.OwnerReferences = run.Labels, run.Annotations, run.OwnerReferences
		Expect(admin.Create(ctx, copied)).To(Succeed())
		Eventually(current(copied)).Should(waiting(v1alpha1.ReasonRestored))
		Expect(fetch(request("one")).Status.RunUID).To(Equal(run.UID))
	})

	It("starts nothing when it is restored, and picks up only the run that was restored with it", func() {
		const copied = ", annotations: {" + v1alpha1.AdmittedAnnotation + ": then}"
		restoreRun := func(name string) *v1alpha1.AgentRun {
			Expect(admin.Create(ctx, parse(runYAML(name+copied+", labels: {gatehouse.dev/request: "+name+", gatehouse.dev/template: gone}", task)))).To(Succeed())
			return fetch(&v1alpha1.AgentRun{ObjectMeta: named(name)})
		}
		restoreRun("theirs")
		Expect(create(alice, "theirs"+copied, "templateRef: {name: gone}")).To(Succeed())
		Expect(create(admin, "one"+copied, "templateRef: {name: gone}")).To(Succeed())
		Eventually(current(request("one"))).Should(waiting(v1alpha1.ReasonRestored))
		restored := restoreRun("one")
		Expect(runOf("one")).To(And(HaveField("UID", restored.UID), HaveField("OwnerReferences", ConsistOf(HaveField("UID", fetch(request("one")).UID)))))
		Eventually(current(request("theirs"))).Should(And(waiting(v1alpha1.ReasonRestored), HaveField("Status.RunName", "")))
		Expect(patch(alice, request("theirs"), "metadata: {annotations: {"+v1alpha1.AdmittedAnnotation+": null}}")).To(forbidden)
		Expect(allRuns()).To(HaveLen(2))
	})

	It("is cancelled by its requester or a runner, whose name reaches the run", func() {
		for name, canceller := range map[string]client.Client{"alice": alice, "carol": holder("carol", "runner")} {
			Expect(create(alice, name, fixBug)).To(Succeed())
			run := runOf(name)
			Expect(patch(canceller, request(name), "spec: {cancel: true}")).To(Succeed())
			Eventually(current(request(name))).Should(ended(v1alpha1.ReasonCancelled))
			Expect(fetch(run).Annotations).To(HaveKeyWithValue(v1alpha1.CancelledByAnnotation, name))
		}
	})

	It("gives a requester nothing else, also without the webhooks", func() {
		secret := &corev1.Secret{ObjectMeta: named("llm")}
		Expect(admin.Create(ctx, secret)).To(Succeed())
		Expect(create(alice, "one", fixBug)).To(Succeed())
		run, one := runOf("one"), request("one")
		removeWebhooks()

		Expect(alice.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(forbidden)
		for _, kind := range []string{v1alpha1.AgentRunKind, v1alpha1.AgentBatchKind, v1alpha1.AgentScheduleKind, v1alpha1.AgentTemplateKind, v1alpha1.ToolPolicyKind} {
			Expect(alice.Create(ctx, parse(manifest(kind, "mine", "spec: {}")))).To(forbidden, kind)
		}
		Expect(patch(alice, run, "spec: {limits: {turns: 999}}")).To(forbidden)
		Expect(alice.Delete(ctx, one)).To(forbidden)
		Expect(create(bob, "two, annotations: {gatehouse.dev/creator: alice}", fixBug)).To(forbidden)
		for _, change := range []string{"spec: {cancel: true}", "spec: {ttlSecondsAfterFinished: 0}"} {
			Expect(patch(bob, one, change)).To(failWith("another person's request"))
		}
		for _, change := range []string{
			"labels: {a: b}", "annotations: {a: b}", "annotations: {gatehouse.dev/creator: carol}", "annotations: {gatehouse.dev/cancelled-by: carol}", "finalizers: [example.com/keep]",
		} {
			Expect(patch(alice, one, "metadata: {"+change+"}")).To(forbidden, change)
			Expect(patch(bob, one, "metadata: {"+change+"}")).To(forbidden, change)
		}
		Expect(patch(alice, one, "spec: {parameters: {task: other}}")).To(failWith("immutable"))
		Expect(patch(alice, one, "spec: {cancel: true}")).To(Succeed())
	})

	It("is continued only by its requester, from the template as it is now", func() {
		Expect(patch(admin, template, `spec: {run: {outputs: {s3: {endpoint: "https://s3.example.com", bucket: outputs, secretRef: {name: s3}}}}}`)).To(Succeed())
		Expect(create(alice, "one", fixBug)).To(Succeed())
		first := runOf("one")
		Expect(create(alice, "two", followUp)).To(failWith("has not ended"))
		Expect(patchStatus(first, `{phase: Succeeded, outputs: {s3: {bucket: outputs, key: one.tar.gz}, bytes: 1, digest: "sha256:01"}}`)).To(Succeed())
		Eventually(current(request("one"))).Should(havePhase(v1alpha1.RunSucceeded))

		Expect(create(bob, "two", followUp)).To(failWith("another person's request"))
		Expect(create(alice, "two", "continueFrom: {request: none, message: More.}")).To(failWith(`there is no request "none"`))
		Expect(create(alice, "two", "continueFrom: {request: one, runUID: other, message: More.}")).To(failWith("another run"))
		Expect(create(alice, "two", followUp+", parameters: {task: other}")).To(failWith("has the parameters of one"))
		Expect(create(alice, "two", followUp+", templateRef: {name: other}")).To(failWith("has the template of one"))
		Expect(patch(admin, template, "spec: {forbidFollowUps: true}")).To(Succeed())
		Expect(create(alice, "two", followUp)).To(failWith("forbids follow-ups"))

		Expect(patch(admin, template, "spec: {forbidFollowUps: false, run: {instructions: null}}")).To(Succeed())
		Expect(apply(requestYAML("two", followUp), "--as", "alice", "--server-side")).To(Succeed())
		want := first.Spec.DeepCopy()
		want.Prompt, want.Instructions, want.ContinueFrom = "More.", "", &v1alpha1.ContinueFrom{Run: "one", UID: first.UID}
		Expect(runOf("two")).To(And(HaveField("Spec", *want), HaveField("Annotations", HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))))

		Expect(admin.Delete(ctx, first)).To(Succeed())
		Expect(create(alice, "three", followUp)).To(failWith("there is no run one"))
		Expect(apply(requestYAML("two", followUp), "--as", "alice", "--server-side")).To(Succeed())
		Eventually(func() (string, error) {
			return kubectl(requestYAML("two", followUp), "replace", "--as", "alice", "-f", "-")
		}).Should(ContainSubstring("replaced"))
		Expect(fetch(request("two"))).To(And(HaveField("Spec.TemplateRef.Name", "fix"), HaveField("Generation", int64(1))))
	})
})

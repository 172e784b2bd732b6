package manager_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
)

const (
	itemModel    = `model: {name: "custom:m", baseURL: "http://model/v1"}`
	itemTemplate = `template: {spec: {prompt: "Audit {{ item.name }}", ` + itemModel + `}}`
)

func tryBatch(user client.Client, spec string) error {
	return user.Create(ctx, parse(manifest(v1alpha1.AgentBatchKind, "audit", "spec: {"+spec+"}")))
}

func createBatch(spec string) *v1alpha1.AgentBatch {
	GinkgoHelper()
	Expect(tryBatch(as("alice"), itemTemplate+", "+spec)).To(Succeed())
	return &v1alpha1.AgentBatch{ObjectMeta: named("audit")}
}

func allRuns() []v1alpha1.AgentRun {
	var runs v1alpha1.AgentRunList
	Expect(admin.List(ctx, &runs, client.InNamespace(namespace))).To(Succeed())
	return runs.Items
}

// unfinished waits for the namespace's one unfinished run, which must have this prompt.
func unfinished(prompt string) (run *v1alpha1.AgentRun) {
	GinkgoHelper()
	Eventually(func() (prompts []string) {
		for _, r := range allRuns() {
			if !r.Status.Phase.Final() {
				run, prompts = &r, append(prompts, r.Spec.Prompt)
			}
		}
		return prompts
	}).Should(ConsistOf(prompt))
	return run
}

func complete(run *v1alpha1.AgentRun) {
	GinkgoHelper()
	a := newAgent(run)
	Expect(a.Start(ctx, started)).To(Succeed())
	Expect(a.Finish(ctx, succeeded(nil))).To(Succeed())
}

var _ = Describe("An AgentBatch", func() {
	It("runs each item once and in its creator's name, though runs are deleted and the manager restarts", func() {
		b := createBatch("parallelism: 1, items: [{name: a}, {name: b}, {name: c}]")
		first := unfinished("Audit a")
		Expect(first.Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))
		Expect(first.Annotations).To(HaveKeyWithValue(v1alpha1.ItemAnnotation, Not(BeEmpty())))
		Expect(first.ManagedFields).To(BeEmpty())
		complete(first)
		second := newAgent(unfinished("Audit b")).run

		primary.stop()
		Expect(admin.Delete(ctx, first)).To(Succeed())
		Expect(admin.Delete(ctx, second)).To(Succeed())
		primary.start()
		complete(unfinished("Audit c"))

		Eventually(current(b)).Should(And(havePhase(v1alpha1.RunFailed), HaveField("Status.SucceededItems", "0,2"), HaveField("Status.FailedItems", "1")))
		Expect(allRuns()).To(HaveLen(1))
	})

	It("fills in the placeholders of a pull request, and keeps its branch in a rerun", func() {
		Expect(tryBatch(as("alice"), `items: [{name: Web App, repo: web, base: dev}], template: {spec: {prompt: Bump., `+itemModel+`,
  workspace: {git: {url: "https://git.example.com/team/{{ item.repo }}.git"}},
  outputs: {pullRequest: {forge: gitea, secretRef: {name: "{{ item.repo }}"}, base: "{{ item.base }}", labels: ["for {{ item.name }}"]}}}}`)).To(Succeed())
		first := unfinished("Bump.")
		Expect(first.Spec.PullRequest()).To(Equal(&v1alpha1.PullRequest{
			Forge: v1alpha1.ForgeGitea, SecretRef: v1alpha1.SecretReference{Name: "web"}, Base: "dev", Labels: []string{"for Web App"},
		}))

		b := fetch(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})
		branches, b, items := batchresult.SplitBranches(b, b.Spec.Items)
		results := []batchresult.Result{{Item: items[0]}}
		rerun := batchresult.Rerun(b, results)
		branches.Keep(rerun, results)
		rerun.Spec.Template.Spec.Prompt = "Again."
		Expect(admin.Create(ctx, rerun)).To(Succeed())
		Eventually(allRuns).Should(ContainElement(And(
			HaveField("Spec.Prompt", "Again."), HaveField("Spec.Outputs.PullRequest.Branch", pullrequest.Branch(first)))))
	})

	It("passes a suspension and a cancellation on", func() {
		b := createBatch("parallelism: 1, items: [{name: a}, {name: b}]")
		run := newAgent(unfinished("Audit a")).run
		for _, suspend := range []string{"true", "false"} {
			Expect(patch(admin, b, "spec: {suspend: "+suspend+"}")).To(Succeed())
			Eventually(current(run)).Should(HaveField("Spec.Suspend", suspend == "true"))
		}
		Expect(patch(admin, b, "spec: {items: [{name: c}]}")).To(failWith("immutable"))
		Expect(patch(admin, b, "spec: {cancel: true}")).To(Succeed())
		Eventually(current(b)).Should(havePhase(v1alpha1.RunCancelled))
		Expect(allRuns()).To(ConsistOf(havePhase(v1alpha1.RunCancelled)))
	})

	It("starts nothing from a file that is wrong, and is not changed by one that is edited later", func() {
		file := &corev1.ConfigMap{ObjectMeta: named("repos"), Data: map[string]string{"all.csv": "name\na\na\n"}}
		Expect(admin.Create(ctx, file)).To(Succeed())
		b := createBatch("parallelism: 1, itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}}")
		Eventually(current(b)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonItemsInvalid))
		Expect(allRuns()).To(BeEmpty())

		Expect(patch(admin, file, `data: {all.csv: "name\na\nb\n"}`)).To(Succeed())
		first := unfinished("Audit a")
		Expect(admin.Delete(ctx, file)).To(Succeed())
		complete(first)
		complete(unfinished("Audit b"))
		Eventually(current(b)).Should(And(havePhase(v1alpha1.RunSucceeded), HaveField("Status.Succeeded", int32(2))))
	})

	It("reads a file in the encoding that it names, from the header on", func() {
		file := &corev1.ConfigMap{ObjectMeta: named("repos"), BinaryData: map[string][]byte{"all.csv": []byte("To do\r\nName;Owner\r\n\xcc\xe8\xf0;me\r\n")}}
		Expect(admin.Create(ctx, file)).To(Succeed())
		b := createBatch("itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}, encoding: windows-1251}")
		complete(unfinished("Audit Мир"))
		Eventually(current(b)).Should(havePhase(v1alpha1.RunSucceeded))
		Eventually(func() (string, error) { return kubectl("", "get", "events") }).Should(ContainSubstring("The header of all.csv is on line 2."))
	})

	It("starts only from the file that has its digest", func() {
		file := &corev1.ConfigMap{ObjectMeta: named("repos"), Data: map[string]string{"all.csv": "name\nforged\n"}}
		Expect(admin.Create(ctx, file)).To(Succeed())
		b := createBatch(fmt.Sprintf(`itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}, digest: "sha256:%x"}`, sha256.Sum256([]byte("name\na\n"))))
		Eventually(current(b)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonItemsInvalid))
		Expect(allRuns()).To(BeEmpty())
		Expect(patch(admin, file, `data: {all.csv: "name\na\n"}`)).To(Succeed())
		unfinished("Audit a")
	})

	DescribeTable("waits, and names the line, for a file", func(content, says string) {
		Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("repos"), BinaryData: map[string][]byte{"all.csv": []byte(content)}})).To(Succeed())
		Expect(tryBatch(admin, `itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}}, template: {spec: {prompt: p, `+itemModel+
			`, workspace: {git: {url: "{{ item.url }}"}}}}`)).To(Succeed())
		Eventually(current(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})).Should(HaveField("Status.Conditions",
			ContainElement(And(HaveField("Reason", v1alpha1.ReasonItemsInvalid), HaveField("Message", ContainSubstring(says))))))
		Expect(allRuns()).To(BeEmpty())
	},
		Entry("that is empty", "", "empty from line 1"),
		Entry("that is not UTF-8", "url\nhttps://a/\xcc\xe8\xf0\n", "line 2 is not UTF-8"),
		Entry("with an item whose run would be refused", "url\n\nhttps://a/b\ngit@a:b\n", "item 1 on line 4 gives spec.template.spec.workspace.git.url"),
	)

	DescribeTable("is refused", func(spec string, says ...string) {
		Expect(tryBatch(admin, spec)).To(failWith(says...))
	},
		Entry("with no items", itemTemplate, "either items or itemsFrom"),
		Entry("for a key that an item lacks", itemTemplate+", items: [{nme: a}]", "item 0 has no key"),
		Entry("for an item whose run would be", `items: [{url: "https://a/b"}, {url: "git@a:b"}], template: {spec: {prompt: p, `+itemModel+
			`, workspace: {git: {url: "{{ item.url }}"}}}}`, "spec.items[1]", "SSH"),
		Entry("for an item that leaves no prompt", `items: [{a: x}, {a: " "}], template: {spec: {prompt: "{{ item.a }}", `+itemModel+`}}`, "spec.items[1]", "write the task"),
		Entry("for an item that is no label's value", `items: [{a: "x, y: z"}], template: {metadata: {labels: {a: "{{ item.a }}"}}, spec: {prompt: p, `+itemModel+`}}`, "spec.items[0]"),
		Entry("for an item that puts a volume over a file", `items: [{a: src}], template: {spec: {prompt: p, `+itemModel+
			`, workspace: {files: {src/a: x}, volumes: [{claimName: c, path: "{{ item.a }}"}]}}}`, "spec.items[0]", "in the way"),
		Entry("if an item could choose who gets a credential", `itemsFrom: {configMapKeyRef: {name: a, key: b}}, template: {spec: {prompt: p, `+itemModel+
			`, workspace: {git: {url: "{{ item.url }}", secretRef: {name: git}}}}}`, "spec.template.spec.workspace.git.url", "https://git.example.com/{{ item.repo }}"),
		Entry("with an unknown encoding", itemTemplate+", itemsFrom: {configMapKeyRef: {name: a, key: b}, encoding: ansi}", "spec.itemsFrom.encoding", "windows-1252"),
		Entry("with a TTL", `items: [{}], template: {spec: {prompt: p, ttlSecondsAfterFinished: 1, `+itemModel+`}}`, "remove it"),
		Entry("in another's name", `items: [{}], template: {metadata: {annotations: {gatehouse.dev/creator: bob}}, spec: {prompt: p, `+itemModel+`}}`, "set by Gatehouse"),
	)
})

var _ = Describe("An AgentSchedule", func() {
	try := func(spec string) error {
		return as("alice").Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, "nightly", "spec: {"+spec+"}")))
	}

	It("makes up for a missed start once, unattended, in the name of whoever wrote its template", func() {
		Expect(try(`schedule: "@yearly", timeZone: Asia/Tokyo, successfulHistoryLimit: 0, runTemplate: {spec: {prompt: old, ` + itemModel + `}}`)).To(Succeed())
		s := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}
		Eventually(current(s)).Should(HaveField("Status.NextScheduleTime", Not(BeNil())))
		Expect(patch(as("bob"), s, "spec: {runTemplate: {spec: {prompt: new}}}")).To(Succeed())
		Expect(patch(as("carol"), s, "spec: {concurrencyPolicy: Forbid}")).To(Succeed())
		Expect(patchStatus(s, `{lastScheduleTime: "`+time.Now().AddDate(-3, 0, 0).UTC().Format(time.RFC3339)+`"}`)).To(Succeed())

		run := unfinished("new")
		Expect(run.Spec.IsUnattended()).To(BeTrue())
		Expect(run.Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "bob"))
		Expect(run.Annotations).To(HaveKeyWithValue(v1alpha1.OriginAnnotation, HavePrefix(v1alpha1.ScheduleLabel+"=")))
		complete(run)
		Eventually(allRuns).Should(BeEmpty())
		Expect(fetch(s).Status.LastSuccessfulTime).NotTo(BeNil())
		Consistently(allRuns).Should(BeEmpty())
	})

	It("does not take another's run of the same name for its own", func() {
		due := time.Date(time.Now().UTC().Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
		other := &v1alpha1.AgentRun{ObjectMeta: named(fmt.Sprint("nightly-", due.Unix()/60))}
		Expect(admin.Create(ctx, parse(manifest(v1alpha1.AgentRunKind, other.Name, "spec: {prompt: theirs, "+itemModel+"}")))).To(Succeed())
		Expect(try(`schedule: "@yearly", runTemplate: {spec: {prompt: ours, ` + itemModel + `}}`)).To(Succeed())
		s := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}
		Expect(patchStatus(s, `{lastScheduleTime: "2020-01-01T00:00:00Z"}`)).To(Succeed())
		Eventually(current(s)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonRunRefused))
		Expect(fetch(s).Status).To(And(HaveField("Active", BeEmpty()), HaveField("LastScheduleTime.Time", BeTemporally("<", due))))

		Expect(admin.Delete(ctx, other)).To(Succeed())
		Expect(patch(admin, s, "spec: {failedHistoryLimit: 9}")).To(Succeed()) // spares the wait for the next look
		unfinished("ours")
		Expect(admin.Delete(ctx, s)).To(Succeed())
	})

	It("with the longest name replaces its batch, but only by one that could be created", func() {
		s := &v1alpha1.AgentSchedule{ObjectMeta: named(strings.Repeat("n", 52))}
		Expect(as("alice").Create(ctx, parse(manifest(v1alpha1.AgentScheduleKind, s.Name,
			`spec: {schedule: "@yearly", concurrencyPolicy: Replace, batchTemplate: {spec: {items: [{name: a}], `+itemTemplate+`}}}`)))).To(Succeed())
		Expect(patchStatus(s, `{lastScheduleTime: "2020-01-01T00:00:00Z"}`)).To(Succeed())
		first := newAgent(unfinished("Audit a")).run
		Expect(first.Annotations).To(HaveKeyWithValue(v1alpha1.CreatorAnnotation, "alice"))
		replaced := &v1alpha1.AgentBatch{ObjectMeta: named(first.Labels[v1alpha1.BatchLabel])}

		quota, probe := exhaust("count/agentbatches.gatehouse.dev"), func() error { return tryBatch(client.NewDryRunClient(admin), "items: [], "+itemTemplate) }
		Eventually(probe).Should(failWith("exceeded quota"))
		Expect(patch(admin, s, `spec: {schedule: "* * * * *"}`)).To(Succeed())
		Eventually(current(s)).Should(haveCondition(v1alpha1.ConditionStuck, "True", v1alpha1.ReasonRunRefused))
		Expect(fetch(replaced).Spec.Cancel).To(BeFalse())

		Expect(admin.Delete(ctx, quota)).To(Succeed())
		Eventually(probe).Should(Succeed())
		Expect(patch(admin, s, "spec: {failedHistoryLimit: 9}")).To(Succeed()) // spares the wait for the next look
		Eventually(current(replaced)).Should(havePhase(v1alpha1.RunCancelled))
		Expect(admin.Delete(ctx, s)).To(Succeed())
	})

	It("and a batch are held to the guardrails", func() {
		Expect(try(`schedule: "@yearly", runTemplate: {spec: {prompt: p, ` + itemModel + `}}`)).To(Succeed())
		Expect(admin.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, mergePatch("metadata: {labels: {guarded: "+namespace+"}}"))).To(Succeed())
		guardrail := parse(manifest(v1alpha1.ClusterToolPolicyKind, namespace, `spec: {namespaceSelector: {matchLabels: {guarded: `+namespace+`}}, runs: {models: ["openai:*"], baseURLs: ["https://api.openai.com/v1"]}}`))
		guardrail.SetNamespace("")
		Expect(admin.Create(ctx, guardrail)).To(Succeed())
		DeferCleanup(admin.Delete, ctx, guardrail)
		earlier := &v1alpha1.AgentSchedule{ObjectMeta: named("nightly")}
		Expect(patch(admin, earlier, "spec: {timeZone: Asia/Tokyo}")).To(Succeed())
		Expect(patch(admin, earlier, "spec: {runTemplate: {spec: {prompt: q}}}")).To(failWith("runs.models"))

		const chosen = `template: {spec: {prompt: p, model: {name: "{{ item.model }}", baseURL: "https://api.openai.com/v1", apiKeySecretRef: {name: a, key: b}}}}`
		Expect(tryBatch(admin, `items: [{model: "openai:a"}, {model: "anthropic:b"}], `+chosen)).To(failWith("spec.items[1]", "runs.models"))
		Expect(tryBatch(client.NewDryRunClient(admin), `items: [{model: "openai:a"}], `+chosen)).To(Succeed())
		Expect(try(`schedule: "@daily", runTemplate: {spec: {prompt: p, ` + itemModel + `}}`)).To(failWith("spec.runTemplate.spec.model.name", "runs.models"))
		Expect(try(`schedule: "@daily", batchTemplate: {spec: {items: [{name: a}], ` + itemTemplate + `}}`)).To(failWith("runs.models"))
		Expect(tryBatch(admin, "itemsFrom: {configMapKeyRef: {name: a, key: b}}, "+itemTemplate)).To(failWith("runs.models"))
	})

	It("is refused with a time that is none, or a batch that is cancelled", func() {
		Expect(try(`schedule: "@daily", batchTemplate: {spec: {cancel: true, items: [], ` + itemTemplate + `}}`)).To(failWith("spec.batchTemplate.spec.cancel"))
		Expect(try(`schedule: "61 * * * *", runTemplate: {spec: {prompt: p, ` + itemModel + `}}`)).To(failWith("spec.schedule"))
		Expect(try(`schedule: "@daily", timeZone: CEST, runTemplate: {spec: {prompt: p, ` + itemModel + `}}`)).To(failWith("Europe/Berlin"))
	})
})

var _ = It("A limit on active runs queues the others, counts those of an earlier manager, and not a suspended one", func() {
	first := newAgent(createRun("first")).run
	limit := func(limits queue.Limits) {
		primary.stop()
		primary.options.ActiveRuns = limits
		primary.start()
		awaitWebhooks()
	}
	limit(queue.Limits{Namespaces: map[string]int{namespace: 1}})
	DeferCleanup(limit, queue.Limits{})

	second, third := createRun("second"), createRun("third")
	isQueued := haveCondition(v1alpha1.ConditionReconciling, "True", v1alpha1.ReasonQueued)
	Eventually(current(second)).Should(isQueued)
	Eventually(current(third)).Should(isQueued)
	Expect(patch(admin, first, "spec: {suspend: true}")).To(Succeed())
	newAgent(second)
	Expect(fetch(third)).To(isQueued)
	complete(second)
	newAgent(third)
})

package manager_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("Naming a Secret", func() {
	const (
		server   = `name: "custom:m", baseURL: "http://127.0.0.1:1/v1"`
		keyed    = `prompt: Work., model: {` + server + `, apiKeySecretRef: {name: llm, key: k}}`
		git      = `url: "https://git.example.com/a/b.git"`
		identity = `name: "bedrock:m", baseURL: "https://bedrock-mantle.us-east-1.api.aws",
		  identity: {serviceAccountName: models, aws: {roleARN: "arn:aws:iam::123456789012:role/agents"}}`
		hostRule = `network: {allow: [{host: api.example.com, methods: [GET], credential: {secretRef: {name: llm, key: k}}}]}`
		never    = `schedule: "@yearly", suspend: true, `
		refusal  = `the user ann may not get the Secret "llm"`
	)
	var ann client.Client

	awaitRight := func(right authorizationv1.ResourceAttributes) {
		GinkgoHelper()
		right.Namespace = namespace
		Eventually(func() (bool, error) {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
			err := ann.Create(ctx, review)
			return review.Status.Allowed, err
		}).Should(BeTrue())
	}
	bind := func(kind, role string) {
		GinkgoHelper()
		Expect(admin.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named(role), RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "team"}},
		})).To(Succeed())
	}
	// grant allows a verb on the object of that name, or with "" on all.
	grant := func(verb, resource, name string) {
		GinkgoHelper()
		resource, group, _ := strings.Cut(resource, ".")
		role := &rbacv1.Role{Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Verbs: []string{verb}, Resources: []string{resource}, ResourceNames: strings.Fields(name)}}}
		role.Namespace, role.GenerateName = namespace, "right-"
		Expect(admin.Create(ctx, role)).To(Succeed())
		bind("Role", role.Name)
		resource, subresource, _ := strings.Cut(resource, "/")
		awaitRight(authorizationv1.ResourceAttributes{Group: group, Verb: verb, Resource: resource, Subresource: subresource, Name: name})
	}
	object := func(kind, spec string) *unstructured.Unstructured {
		return parse(manifest(kind, "it", "spec: {"+spec+"}"))
	}
	try := func(kind, spec string) error { return ann.Create(ctx, object(kind, spec), client.DryRunAll) }

	BeforeEach(func() {
		config := rest.CopyConfig(adminConfig)
		config.Impersonate = rest.ImpersonationConfig{UserName: "ann", Groups: []string{"team"}}
		var err error
		ann, err = client.New(config, client.Options{Mapper: admin.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		bind("ClusterRole", "gatehouse-runner")
		bind("ClusterRole", "gatehouse-policy-author")
		awaitRight(authorizationv1.ResourceAttributes{Group: v1alpha1.GroupVersion.Group, Verb: "create", Resource: "toolpolicies"})
	})

	It("takes the right to get it, or a ServiceAccount's token, in each field of each kind", func() {
		type attempt struct{ kind, spec, path string }
		attempts := []attempt{
			{v1alpha1.ToolPolicyKind, hostRule, "spec.network.allow[0].credential.secretRef.name"},
			{v1alpha1.ToolPolicyKind, `mcpServers: [{name: a, url: "https://a.example.com", credential: {secretRef: {name: llm, key: k}}}]`, "spec.mcpServers[0].credential.secretRef.name"},
		}
		header := `headers: [{name: X-Key, secretKeyRef: {name: llm, key: k}}]`
		for path, run := range map[string]string{
			"model.apiKeySecretRef.name":                     keyed,
			"model.headers[0].secretKeyRef.name":             `prompt: Work., model: {` + server + `, ` + header + `}`,
			"model.identity.serviceAccountName":              `prompt: Work., model: {` + identity + `}`,
			"fallbackModels[0].apiKeySecretRef.name":         task + `, fallbackModels: [{` + server + `, apiKeySecretRef: {name: llm, key: k}}]`,
			"fallbackModels[0].headers[0].secretKeyRef.name": task + `, fallbackModels: [{` + server + `, ` + header + `}]`,
			"fallbackModels[0].identity.serviceAccountName":  task + `, fallbackModels: [{` + identity + `}]`,
			"workspace.git.secretRef.name":                   task + `, workspace: {git: {` + git + `, secretRef: {name: llm}}}`,
			"outputs.s3.secretRef.name":                      task + `, outputs: {s3: {endpoint: "https://s3.example.com", bucket: runs, secretRef: {name: llm}}}`,
			"outputs.pullRequest.secretRef.name":             task + `, workspace: {git: {` + git + `}}, outputs: {pullRequest: {forge: gitea, secretRef: {name: llm}}}`,
			"pod.imagePullSecrets[0].name":                   task + `, pod: {imagePullSecrets: [{name: llm}]}`,
		} {
			batch := `items: [{a: b}], template: {spec: {` + run + `}}`
			attempts = append(attempts,
				attempt{v1alpha1.AgentRunKind, run, "spec." + path},
				attempt{v1alpha1.AgentBatchKind, batch, "spec.template.spec." + path},
				attempt{v1alpha1.AgentScheduleKind, never + `runTemplate: {spec: {` + run + `}}`, "spec.runTemplate.spec." + path},
				attempt{v1alpha1.AgentScheduleKind, never + `batchTemplate: {spec: {` + batch + `}}`, "spec.batchTemplate.spec.template.spec." + path},
				attempt{v1alpha1.AgentTemplateKind, `run: {` + run + `}`, "spec.run." + path})
		}
		grant("get", "secrets", "other")
		grant("get", "serviceaccounts", "")
		for _, a := range attempts {
			want := refusal
			if strings.HasSuffix(a.path, "serviceAccountName") {
				want = `the user ann may not create a token of the ServiceAccount "models"`
			}
			Expect(try(a.kind, a.spec)).To(failWith(a.path+": Forbidden: "+want, "resourceNames"))
		}
		grant("get", "secrets", "llm")
		grant("create", "serviceaccounts/token", "models")
		for _, a := range attempts {
			Expect(try(a.kind, a.spec)).To(Succeed(), a.path)
		}
	})

	It("is refused with both fixes, in the same words whether or not it exists", func() {
		absent := try(v1alpha1.AgentRunKind, keyed)
		Expect(absent).To(failWith(refusal, `get on secrets with resourceNames: ["llm"]`, "use an AgentTemplate"))
		Expect(admin.Create(ctx, &corev1.Secret{ObjectMeta: named("llm")})).To(Succeed())
		Expect(try(v1alpha1.AgentRunKind, keyed)).To(MatchError(absent.Error()))
	})

	It("by a placeholder takes the right to each item's Secret, and with a file to all", func() {
		const template = `template: {spec: {prompt: Work., model: {` + server + `, apiKeySecretRef: {name: "llm-{{ item.team }}", key: k}}}}`
		expect := func(items string, outcome OmegaMatcher) {
			GinkgoHelper()
			Expect(try(v1alpha1.AgentBatchKind, template+", "+items)).To(outcome)
			Expect(try(v1alpha1.AgentScheduleKind, never+"batchTemplate: {spec: {"+template+", "+items+"}}")).To(outcome)
		}
		const file = "itemsFrom: {configMapKeyRef: {name: teams, key: all.csv}}"
		grant("get", "secrets", "llm-a")
		expect("items: [{team: a}]", Succeed())
		expect("items: [{team: a}, {team: b}]", failWith(`may not get the Secret "llm-b"`))
		expect(file, failWith("may not get every Secret"))
		grant("get", "secrets", "")
		expect(file, Succeed())
	})

	DescribeTable("holds for an update only if it changes what is done with the Secret", func(kind, spec string, neutral, changes []string) {
		stored := object(kind, spec)
		Expect(admin.Create(ctx, stored)).To(Succeed())
		Expect(ann.Apply(ctx, client.ApplyConfigurationFromUnstructured(object(kind, spec)), client.FieldOwner("git"))).To(Succeed())
		owner := "{apiVersion: v1, kind: ConfigMap, name: a, uid: b}"
		for _, change := range append(neutral,
			"metadata: {labels: {a: b}, annotations: {a: b, "+v1alpha1.AdmittedAnnotation+": null}}",
			"metadata: {finalizers: [example.com/a], ownerReferences: ["+owner+"]}", "metadata: {finalizers: null, ownerReferences: null}",
		) {
			Expect(patch(ann, stored, change)).To(Succeed(), change)
		}
		for _, change := range changes {
			Expect(patch(ann, stored, change)).To(failWith(refusal, "this update"), change)
		}
		grant("get", "secrets", "llm")
		for _, change := range changes {
			Expect(patch(ann, stored, change)).To(Succeed(), change)
		}
	},
		Entry("a run", v1alpha1.AgentRunKind, keyed, []string{"spec: {suspend: true, limits: {turns: 3}}", "spec: {cancel: true}"}, nil),
		Entry("a batch", v1alpha1.AgentBatchKind, `items: [{a: b}], template: {spec: {`+keyed+`}}`,
			[]string{"spec: {suspend: true, parallelism: 2, limits: {tokens: 9}}", "spec: {cancel: true}"}, nil),
		Entry("a schedule of runs", v1alpha1.AgentScheduleKind, never+`runTemplate: {spec: {`+keyed+`}}`,
			[]string{`spec: {suspend: false, schedule: "0 0 29 2 *"}`, "spec: {runTemplate: {spec: {limits: {turns: 3}}}}"},
			[]string{`spec: {runTemplate: {spec: {model: {baseURL: "http://127.0.0.1:2/v1"}}}}`, "spec: {runTemplate: {spec: {pod: {annotations: {a: b}}}}}"}),
		Entry("a schedule of batches", v1alpha1.AgentScheduleKind, never+`batchTemplate: {spec: {items: [{a: b}], template: {spec: {`+keyed+`}}}}`,
			[]string{"spec: {batchTemplate: {spec: {parallelism: 2, limits: {tokens: 9}}}}"}, []string{"spec: {batchTemplate: {spec: {items: [{a: c}]}}}"}),
		Entry("a template", v1alpha1.AgentTemplateKind, `run: {`+keyed+`}`, []string{"spec: {description: New., run: {limits: {turns: 3}}}"},
			[]string{"spec: {run: {prompt: Other.}}", `spec: {run: {model: {baseURL: "http://127.0.0.1:2/v1"}}}`, "spec: {parameters: {type: object}}"}),
		Entry("a policy", v1alpha1.ToolPolicyKind, hostRule, nil, []string{
			"spec: {" + strings.Replace(hostRule, "api.", "other.", 1) + "}", "spec: {" + strings.Replace(hostRule, "GET", "PUT", 1) + "}", "spec: {profile: full}",
		}),
	)

	It("is checked at a path that the manager of 0.1.0 does not serve, and so cannot allow during an upgrade", func() {
		var paths []any
		for _, configuration := range webhookConfigurations {
			for _, webhook := range configuration.Object["webhooks"].([]any) {
				if fields := webhook.(map[string]any); fields["name"] == "admit-agentrun.gatehouse.dev" {
					paths = append(paths, fields["clientConfig"].(map[string]any)["url"])
				}
			}
		}
		Expect(paths).To(ConsistOf(HaveSuffix("/admit-agentrun")))
	})

	It("does not hold for the runs that the manager creates", func() {
		Expect(tryBatch(admin, `items: [{a: b}], template: {spec: {`+keyed+`}}`)).To(Succeed())
		Eventually(allRuns).Should(ConsistOf(HaveField("Spec.Model.APIKeySecretRef.Name", "llm")))
	})

	DescribeTable("holds for whoever creates or starts a restored copy", func(kind, spec string) {
		restored := parse(manifest(kind, fmt.Sprintf("copy, annotations: {%s: then}", v1alpha1.AdmittedAnnotation), "spec: {"+spec+"}"))
		Expect(ann.Create(ctx, restored.DeepCopy())).To(failWith(refusal))
		Expect(admin.Create(ctx, restored)).To(Succeed())
		start := "metadata: {annotations: {" + v1alpha1.AdmittedAnnotation + ": null}}"
		Expect(patch(ann, restored, start)).To(failWith(refusal))
		grant("get", "secrets", "llm")
		Expect(patch(ann, restored, start)).To(Succeed())
	},
		Entry("of a run", v1alpha1.AgentRunKind, keyed),
		Entry("of a batch", v1alpha1.AgentBatchKind, `items: [{a: b}], template: {spec: {`+keyed+`}}`),
	)

	It("holds for whoever writes a template into a batch's status", func() {
		b := object(v1alpha1.AgentBatchKind, "items: [{a: b}], templateRef: {name: absent}")
		Expect(ann.Create(ctx, b)).To(Succeed())
		grant("patch", "agentbatches/status.gatehouse.dev", "")
		write := func() error { return ann.Status().Patch(ctx, b, mergePatch("status: {template: {run: {"+keyed+"}}}")) }
		Expect(write()).To(failWith("status.template.run.model.apiKeySecretRef.name", refusal))
		grant("get", "secrets", "llm")
		Expect(write()).To(Succeed())
	})

	It("cannot be hidden behind a policy's key that differs only in case", func() {
		grant("get", "secrets", "mine")
		for _, twin := range []string{"secretref", "ſecretRef"} {
			hidden := strings.Replace(hostRule, "key: k}", "key: k}, "+twin+": {name: mine, key: k}", 1)
			Expect(try(v1alpha1.ToolPolicyKind, hidden)).To(failWith("spec.network.allow[0].credential"), twin)
		}
	})

	It("holds for what a follow-up inherits", func() {
		first := startRun("first", "pod: {imagePullSecrets: [{name: llm}]}")
		Expect(first.Finish(ctx, succeeded(noise(10)))).To(Succeed())
		const more = "prompt: More., continueFrom: {run: first}"
		Expect(try(v1alpha1.AgentRunKind, more)).To(failWith("spec.pod.imagePullSecrets[0].name", refusal, "inherits"))
		Expect(try(v1alpha1.AgentRunKind, more+", pod: {}")).To(Succeed())
	})
})

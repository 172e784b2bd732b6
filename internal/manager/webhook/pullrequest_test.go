package webhook

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// noGuardrails is a cluster with no ClusterToolPolicy.
type noGuardrails struct{ client.Reader }

func (noGuardrails) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

var _ = Describe("A pull request", func() {
	const repository = "url: 'https://git.example.com/a/b.git'"
	settings := func(git, request string) string {
		return fmt.Sprintf("workspace: {git: {%s}}, outputs: {pullRequest: {forge: gitlab, secretRef: {name: forge}, %s}}", git, request)
	}

	It("needs a repository", func() {
		Expect(problemsOf("{" + settings(repository+", ref: main", "base: release/1.2, branch: deps/büm+p, apiURL: 'https://api.example.com', labels: [a b]") + "}")).To(BeEmpty())
		Expect(problemsOf("outputs: {pullRequest: {forge: gitea, secretRef: {name: forge}}}")).To(ConsistOf(HaveField("Field", "spec.workspace.git")))
	})

	DescribeTable("is refused", func(git, request, fix string) {
		Expect(problemsOf("{" + settings(git, request) + "}")).To(ConsistOf(HaveField("Detail", ContainSubstring(fix))))
	},
		Entry(nil, "url: 'http://git.example.com/a/b'", "", "use https"),
		Entry(nil, "url: 'https://git.example.com/a.git'", "", "an owner and a repository"),
		Entry(nil, "url: 'https://git.example.com/a/../b'", "", "an owner and a repository"),
		Entry(nil, repository, "apiURL: 'http://git.example.com'", "HTTPS"),
		Entry(nil, repository, "apiURL: 'https://me:x@git.example.com'", "holds a user"),
		Entry(nil, repository, "base: refs/heads/main", "short name"),
		Entry(nil, repository, "branch: -f", "short name"),
		Entry(nil, repository, "branch: HEAD", "short name"),
		Entry(nil, repository, "branch: a.lock/b", "short name"),
		Entry(nil, repository, "base: main, branch: Main", "is the base"),
		Entry(nil, repository, "base: main, branch: main/x", "beside the base"),
		Entry(nil, repository+", ref: refs/heads/dev", "branch: dev", "is workspace.git.ref"),
		Entry(nil, repository, "labels: ['a,b']", "comma"),
	)

	batchOf := func(ctx context.Context, spec string) findings {
		var b v1alpha1.AgentBatchSpec
		Expect(yaml.UnmarshalStrict([]byte(`{items: [{repo: a/b, b: one}, {repo: A/b.git, b: two}], `+
			`template: {spec: {prompt: Work., model: {name: "custom:m", baseURL: "http://model"}, `+spec+`}}}`), &b)).To(Succeed())
		found, err := Templates{APIReader: noGuardrails{}}.batch(ctx, "team", &b, field.NewPath("spec"), false)
		Expect(err).To(Succeed())
		return found
	}
	const byItem = "url: 'https://git.example.com/{{ item.repo }}'"

	It("of a batch is checked for each item", func(ctx context.Context) {
		Expect(batchOf(ctx, settings(byItem, ""))).To(BeZero())
		Expect(batchOf(ctx, settings(byItem, "branch: 'fix/{{ item.b }}'"))).To(BeZero())
		Expect(batchOf(ctx, settings(byItem, "branch: fix")).errs).To(ConsistOf(And(HaveField("Field", "spec.items[1]"), HaveField("Detail", ContainSubstring("as item 0")))))
		Expect(batchOf(ctx, settings(byItem, "base: '{{ item.b }}', branch: one")).errs).To(ConsistOf(HaveField("Detail", ContainSubstring("is the base"))))
	})

	It("of a batch lets no item choose who is sent the credential", func(ctx context.Context) {
		Expect(batchOf(ctx, settings("url: 'https://{{ item.b }}/a/b'", "apiURL: 'https://x{{ item.b }}'")).errs).
			To(HaveExactElements(HaveField("Field", HaveSuffix("git.url")), HaveField("Field", HaveSuffix("apiURL"))))
	})

	It("gets a warning if nobody could approve it, or if it will lack the run's files", func(ctx context.Context) {
		Expect(batchOf(ctx, "unattended: true, "+settings(byItem, "")).warnings).To(ConsistOf(ContainSubstring("can never be opened")))
		Expect(batchOf(ctx, settings(byItem+"}, files: {a: x", "")).warnings).To(ConsistOf(ContainSubstring("not the run's changes")))
	})

	DescribeTable("may be edited only in its words", func(edit, problem string) {
		approval := &v1alpha1.Approval{Spec: v1alpha1.ApprovalSpec{EditedArguments: &runtime.RawExtension{Raw: []byte(edit)}}}
		approval.Spec.Request.Tool, approval.Spec.Request.Arguments.Raw = "gatehouse.publish", []byte(`{"tree": "t", "added": 1, "title": "a", "description": ""}`)
		errs, err := approvals{}.checkEdit(context.Background(), approval)
		Expect(err).To(Succeed())
		Expect(fmt.Sprint(errs)).To(ContainSubstring(problem))
	},
		Entry(nil, `{"tree": "t", "added": 1.0, "title": "b", "description": "c"}`, "[]"),
		Entry(nil, `{"tree": "u", "added": 1, "title": "a"}`, `leave "tree"`),
		Entry(nil, `{"title": "b"}`, `leave "added"`),
		Entry(nil, `{"tree": "t", "added": 1, "title": "a", "draft": true}`, `leave "draft"`),
		Entry(nil, `{"tree": "t", "added": 1, "title": " "}`, "one line"),
	)
})

package webhook

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func problemsOf(settings string) field.ErrorList {
	GinkgoHelper()
	spec := v1alpha1.AgentRunSpec{Prompt: "Work.", Model: v1alpha1.Model{Name: "custom:m", BaseURL: "http://model"}}
	Expect(yaml.UnmarshalStrict([]byte(settings), &spec)).To(Succeed())
	return checkRunSpec(&spec, field.NewPath("spec"))
}

var _ = Describe("A run's sources and checks", func() {
	It("may be combined", func() {
		Expect(problemsOf(`workspace: { git: {url: "https://git.example.com:8443/a/b.git", ref: refs/pull/7/head, secretRef: {name: git}}, files: {data.txt: x, sets/README: x}, configMaps: [{name: a}, {name: b, path: sets/}], volumes: [{claimName: c, path: data}, {claimName: c, path: sets/big, subPath: "2026"}]}`)).To(BeEmpty())
	})

	DescribeTable("are refused", func(settings, at, fix string) {
		problems := problemsOf(settings)
		Expect(problems).To(ConsistOf(And(HaveField("Field", HavePrefix("spec."+at)), HaveField("Detail", ContainSubstring(fix)))))
		Expect(problems.ToAggregate().Error()).NotTo(ContainSubstring("hunter2"))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "workspace: {git: {url: 'git@example.com:a/b.git'}}", "workspace.git.url", "SSH is not supported"),
		Entry(nil, "workspace: {git: {url: 'file:///etc'}}", "workspace.git.url", "HTTPS or HTTP"),
		Entry(nil, "workspace: {git: {url: 'https://me:hunter2@example.com/a'}}", "workspace.git.url", "use secretRef"),
		Entry(nil, "workspace: {git: {url: 'http://example.com/a', secretRef: {name: git}}}", "workspace.git.url", "use https"),
		Entry(nil, "workspace: {git: {url: 'http://169.254.169.254/a'}}", "workspace.git.url", "metadata"),
		Entry(nil, "workspace: {git: {url: 'https://example.com/a', ref: --upload-pack=x}}", "workspace.git.ref", "a branch, a tag or a commit"),
		Entry(nil, "workspace: {git: {url: 'https://example.com/a', ref: 'a:b'}}", "workspace.git.ref", "a branch, a tag or a commit"),
		Entry(nil, "workspace: {configMaps: [{name: a, path: ../b}]}", "workspace.configMaps[0].path", "within the workspace"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: .}]}", "workspace.volumes[0].path", "of its own"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: /etc}]}", "workspace.volumes[0].path", "absolute"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: d/e}, {claimName: b, path: d}]}", "workspace.volumes[1].path", "side by side"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: d}], files: {./d/e: x}}", "workspace.files", "in the way"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: d}], binaryFiles: {d/e: AA==}}", "workspace.binaryFiles", "in the way"),
		Entry(nil, "workspace: {binaryFiles: {../a: AA==}}", "workspace.binaryFiles", `holds ".."`),
		Entry(nil, "workspace: {files: {a: x}, binaryFiles: {a: AA==}}", "workspace.binaryFiles", "in files too"),
		Entry(nil, "workspace: {files: {a: x}, fileModes: {b: 0755}}", "workspace.fileModes", "no key of files"),
		Entry(nil, "workspace: {files: {a: x}, fileModes: {a: 755}}", "workspace.fileModes", "leading 0"),
		Entry(nil, "workspace: {volumes: [{claimName: a, path: d/e}], files: {d: x}}", "workspace.files", "in the way"),
		Entry(nil, "outputSchema: {type: object, needed: [a]}", "outputSchema", "needed"),
		Entry(nil, "outputs: {s3: {endpoint: s3.example.com, bucket: runs, secretRef: {name: s3}}}", "outputs.s3.endpoint", "http"),
		Entry(nil, "verify: {command: ' '}", "verify.command", "such as"),
		Entry(nil, "fallbackModels: [{name: 'anthropic:x'}]", "fallbackModels[0].apiKeySecretRef", "needs an API key"),
		Entry(nil, "model: {contextWindow: 8192, maxOutputTokens: 8192}", "model.maxOutputTokens", "lower it"),
	)
})

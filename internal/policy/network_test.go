package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const networked = `{profile: full, network: {allow: [
	{host: "*.example.com"}, {host: 10.0.0.1, ports: [80]},
	{host: Git.Example.com., credential: {secretRef: {name: git, key: token}, approvedOnly: true}}]}}`

func fetch(url string) policy.Call { return policy.Call{Tool: tool.FetchURL, Args: args{"url": url}} }

func narrowed(keys string) string {
	return "{host: a.test, credential: {secretRef: {name: a, key: b}}, " + keys + "}"
}

var _ = Describe("network.allow", func() {
	Context("with methods and pathPrefixes", func() {
		spec := `{profile: full, gating: {default: allow}, network: {allow: [{host: "*"}, ` +
			narrowed("methods: [GET, HEAD], pathPrefixes: [/a, /b/]") + ", " + narrowed("pathPrefixes: [/a/admin], approvedOnly: true") + "]}}"

		DescribeTable("judges fetch_url", func(path string, want v1alpha1.Action) {
			Expect(gate(spec).Judge(fetch("https://a.test" + path)).Action).To(Equal(want))
		},
			Entry(nil, "/a/1?page=2", allow), Entry(nil, "/b", allow), Entry(nil, "/a/admin", approve),
			Entry(nil, "/ab", block), Entry(nil, "/a/../c", block), Entry(nil, "", block),
		)

		It("tells the model what it may call", func() {
			Expect(gate(spec).Hosts()).To(ContainElements("a.test for GET or HEAD on /a or /b/ and below", HavePrefix("a.test for any method on /a/admin and below (only in")))
		})

		It("stays within a guardrail, which cannot name them", func() {
			Expect(gate(spec, "{network: {allow: [{host: '*', approvedOnly: true}]}}").Route("a.test", 443, nil).NeedsApproval).To(BeTrue())
			Expect(gate(spec, "{network: {allow: [{host: b.test}]}}").Route("a.test", 443, nil).Refusal).NotTo(BeEmpty())
			_, errs := policy.Load([]byte(`{"kind": "ClusterToolPolicy", "spec": {"network": {"allow": [{"host": "a.test", "methods": ["GET"]}]}}}`))
			Expect(errs).To(ConsistOf(HaveField("Detail", ContainSubstring("in a ToolPolicy"))))
		})
	})

	DescribeTable("routes", func(guardrail, host string, port int, want string) {
		route, got := gate(networked, guardrail).Route(host, port, nil), "wildcard"
		if route.Refusal != "" {
			got = "refused"
		} else if route.Exact {
			got = "exact"
		}
		Expect(got).To(Equal(want))
	},
		EntryDescription("under %s, %s:%d as %s"),
		Entry(nil, "{}", "a.b.example.com", 443, "wildcard"),
		Entry(nil, "{}", "git.example.com", 443, "exact"),
		Entry(nil, "{}", "10.0.0.1", 80, "exact"),
		Entry(nil, "{}", "example.com", 443, "refused"),
		Entry(nil, "{}", "notexample.com", 443, "refused"),
		Entry(nil, "{}", "a.example.com", 80, "refused"),
		Entry(nil, "{network: {allow: []}}", "git.example.com", 443, "refused"),
		Entry(nil, "{network: {allow: [{host: '*'}]}}", "git.example.com", 443, "wildcard"),
		Entry(nil, "{network: {allow: [{host: other.test}]}}", "other.test", 443, "refused"),
	)

	It("reaches nothing where it is unset", func() {
		Expect(gate("{}").Route("example.com", 443, nil).Refusal).To(ContainSubstring("network.allow does not list example.com"))
	})

	It("gives an approvedOnly credential only to an approved call", func() {
		g := gate(networked)
		Expect(g.Credentials()).To(ConsistOf(v1alpha1.SecretKeyReference{Name: "git", Key: "token"}))
		Expect(g.Route("git.example.com", 443, nil).Credential).To(BeNil())
		approved := g.JudgeForRun(run("git push")).Questions
		Expect(g.Route("git.example.com", 443, approved).Credential).NotTo(BeNil())
		Expect(g.Route("www.example.com", 443, approved).Credential).To(BeNil())
	})

	It("opens an approvedOnly host only to an approved call, whatever a wider rule or a second one says", func() {
		g := gate(`{profile: full, gating: {default: allow}, commands: {default: approve}, network: {allow: [
			{host: "*"}, {host: "*.example.com", approvedOnly: true}, {host: docs.example.com},
			{host: twice.test, approvedOnly: true}, {host: twice.test}]}}`)
		approved := g.JudgeForRun(run("pip install x")).Questions
		for host, needs := range map[string]bool{"pypi.example.com": true, "twice.test": true, "docs.example.com": false, "other.test": false} {
			Expect(g.Route(host, 443, nil).NeedsApproval).To(Equal(needs), host)
			refused, asks := g.Route(host, 443, nil).Refusal != "", g.Judge(fetch("https://"+host)).Action == approve
			Expect(refused).To(Equal(needs), host)
			Expect(g.Route(host, 443, approved).Refusal).To(BeEmpty(), host)
			Expect(asks).To(Equal(needs), host)
		}
	})

	It("lets a guardrail keep a host for approved calls", func() {
		g := gate(networked, "{network: {allow: [{host: '*', approvedOnly: true}]}}")
		Expect(g.Route("www.example.com", 443, nil).NeedsApproval).To(BeTrue())
		Expect(g.Route("www.example.com", 443, g.JudgeForRun(run("ls")).Questions).Refusal).To(BeEmpty())
	})

	DescribeTable("judges fetch_url", func(url string, want v1alpha1.Action) {
		Expect(gate(networked).Judge(fetch(url)).Action).To(Equal(want))
	},
		Entry(nil, "https://WWW.example.com./a", approve),
		Entry(nil, "http://www.example.com/", block),
		Entry(nil, "https://www.example.com@other.test/", block),
		Entry(nil, "http://167772161/", block),
		Entry(nil, "file:///etc/passwd", block),
	)

	DescribeTable("refuses", func(rule, detail string) {
		_, errs := policy.Load(object("{network: {allow: [" + rule + "]}}"))
		Expect(errs).To(ConsistOf(HaveField("Detail", ContainSubstring(detail))))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "{host: 'https://example.com'}", `write "example.com"`),
		Entry(nil, "{host: 'example.com:443'}", "ports: [443]"),
		Entry(nil, "{host: 'a.*.com'}", "must be a name"),
		Entry(nil, "{ports: [443]}", "must be a name"),
		Entry(nil, "{host: 169.254.169.254}", "metadata"),
		Entry(nil, "{host: a.test, ports: []}", "empty list"),
		Entry(nil, "{host: a.test, methods: [GET]}", "no credential"),
		Entry(nil, narrowed("methods: []"), "empty list"),
		Entry(nil, narrowed("methods: null"), "has no value"),
		Entry(nil, narrowed("methods: [get]"), "in capitals"),
		Entry(nil, narrowed("methods: ['']"), "must be one of"),
		Entry(nil, narrowed("pathPrefixes: []"), "empty list"),
		Entry(nil, narrowed("pathPrefixes: ['']"), "must start with"),
		Entry(nil, narrowed("pathPrefixes: ['https://a.test/a']"), "no scheme or host"),
		Entry(nil, narrowed("pathPrefixes: ['/repos/*/issues']"), "no pattern"),
		Entry(nil, narrowed("pathPrefixes: ['/a/..']"), "write the path that it stands for"),
		Entry(nil, narrowed("pathPrefixes: ['/a%252Fb']"), "encoded twice"),
		Entry(nil, "{host: a.test, ports: [70000]}", "65535"),
		Entry(nil, "{host: '*.a.test', credential: {secretRef: {name: a, key: b}}}", "wildcard"),
		Entry(nil, "{host: a.test, credential: {secretRef: {name: a, key: b}, approveOnly: true}}", `did you mean "approvedOnly"?`),
	)
})

var _ = DescribeTable("The backends are those that all policies allow, in the ToolPolicy's order",
	func(own, guardrail string, want ...v1alpha1.Sandbox) {
		Expect(gate("{sandbox: {"+own+"}}", "{sandbox: {"+guardrail+"}}").Backends()).To(HaveExactElements(want))
	},
	Entry(nil, "", "", v1alpha1.SandboxBubblewrap, v1alpha1.SandboxLandlock),
	Entry(nil, "backends: [Landlock, Bubblewrap]", "backends: [Bubblewrap, Landlock]", v1alpha1.SandboxLandlock, v1alpha1.SandboxBubblewrap),
	Entry(nil, "", "backends: [Bubblewrap]", v1alpha1.SandboxBubblewrap),
	Entry(nil, "backends: [Landlock]", "backends: [Bubblewrap]"),
)

var _ = DescribeTable("runs.images", func(image string, allowed bool) {
	g := gate("{}", `{runs: {images: ["golang:*", "*.example.com/agents/*"]}}`)
	refused, _ := g.CheckRun(&v1alpha1.AgentRunSpec{Toolbox: &v1alpha1.Toolbox{Image: image}}, field.NewPath("spec"))
	admitted := len(refused) == 0
	Expect(admitted).To(Equal(allowed))
},
	Entry(nil, "", true),
	Entry(nil, "golang:1.26", true),
	Entry(nil, "docker.io/library/golang:1.26", true),
	Entry(nil, "eu.example.com/agents/a/b:1", true),
	Entry(nil, "golang:5000/other", false),
	Entry(nil, "other.test/x.example.com/agents/a", false),
	Entry(nil, "python:3", false),
)

var _ = DescribeTable("A guardrail's lists for harnesses", func(runs, refusedBy string) {
	spec := &v1alpha1.AgentRunSpec{Harness: &v1alpha1.Harness{Name: "codex", Image: "example.com/codex:1"}}
	refused, _ := gate("{}", "{runs: {"+runs+"}}").CheckRun(spec, field.NewPath("spec"))
	if refusedBy == "" {
		Expect(refused).To(BeEmpty())
	} else {
		Expect(refused).To(ConsistOf(HaveField("Detail", ContainSubstring(refusedBy+";"))))
	}
},
	Entry(nil, "", ""),
	Entry(nil, "harnesses: [codex]", ""),
	Entry(nil, "harnesses: [claude-code]", "runs.harnesses"),
	Entry(nil, "harnesses: []", "runs.harnesses"),
	Entry(nil, "images: ['golang:*']", "runs.images"),
	Entry(nil, "images: ['golang:*'], harnessImages: ['example.com/*']", ""),
	Entry(nil, "images: ['example.com/*'], harnessImages: []", "runs.harnessImages"),
)

package runtemplate_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("A parameter", func() {
	DescribeTable("in a repository's address", func(written, a, b, outcome string) {
		template := mustCompile(twoStrings + `run: {workspace: {git: {url: "https://git.example.com/` + written + `"}}}`)
		run, err := render(template, encode(map[string]string{"a": a, "b": b}))
		if rest, accepted := strings.CutPrefix(outcome, "=> "); accepted {
			Expect(err).To(Succeed())
			Expect(run.Spec.Git().URL).To(Equal("https://git.example.com/" + rest))
		} else {
			Expect(err).To(MatchError(ContainSubstring(outcome)))
		}
	},
		Entry(nil, "<a>.git", "org/repo", "", "=> org/repo.git"),
		Entry(nil, "My%20Team/<a><b>", ".github", "", "=> My%20Team/.github"),
		Entry(nil, "team/<a>", "../other/repo", "", `must not hold ".."`),
		Entry(nil, "team/<a>", "x/./y", "", `would put "."`),
		Entry(nil, "team/<a><b>/x", ".", ".", `would put ".."`),
		Entry(nil, "team/.<a>/x", ".", "", `would put ".."`),
		Entry(nil, "team/.<a>./x", "", "", `would put ".."`),
		Entry(nil, "team/%2e<a>/x", ".", "", `would put ".."`),
		Entry(nil, "team/<a>-x", "", "", `would put "-x"`),
		Entry(nil, "team/<a>/x", "", "", "empty"),
		Entry(nil, "team/<a>", "", "", "empty"),
		Entry(nil, "team/app/<a>.git", "", "", "empty"),
		Entry(nil, "team/app/<a>", ".git", "", "empty"),
		Entry(nil, "team<a>/x", "2/secret", "", `must not hold "/"`),
		Entry(nil, "<a>", "/evil.example", "", `must not start with "/"`),
		Entry(nil, "<a>", "%2e%2e", "", `must not hold "%"`),
		Entry(nil, "<a>", "x@evil.example", "", `must not hold "@"`),
	)

	DescribeTable("cannot replace the owner of a pull request's repository", func(forge, written, a string, accepted bool) {
		template := mustCompile(twoStrings + `run: {workspace: {git: {url: "https://git.example.com/` + written + `"}}, outputs: {pullRequest: {forge: ` + forge + `}}}`)
		_, err := render(template, encode(map[string]string{"a": a}))
		if accepted {
			Expect(err).To(Succeed())
		} else {
			Expect(err).To(MatchError(ContainSubstring("another owner")))
		}
	},
		Entry(nil, "gitea", "team/<a>.git", "other/secret", false),
		Entry(nil, "gitea", "team/<a>.git", "app", true),
		Entry(nil, "gitea", "<a>.git", "team/app", true),
		Entry(nil, "gitlab", "team/<a>.git", "subgroup/app", true),
	)

	// Each field has the two parameters side by side, between before and after.
	type place struct {
		before, after string
		structured    bool
		set           func(run *v1alpha1.RunTemplate, value string)
	}
	places := map[string]place{
		"prompt":       {"Do ", " now", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Prompt = v }},
		"instructions": {"Be ", "", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Instructions = v }},
		"file":         {"", "\n", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Workspace.Files["f"] = v }},
		"variable":     {"", "", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Toolbox.Env[0].Value = v }},
		"deps":         {"", "", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Deps.Raw = []byte(`{"k":[` + encode(v) + `]}`) }},
		"annotation":   {"", "", false, func(r *v1alpha1.RunTemplate, v string) { r.Metadata.Annotations["note"] = v }},
		"label":        {"for ", "", false, func(r *v1alpha1.RunTemplate, v string) { r.Spec.PullRequest().Labels[0] = v }},
		"url":          {"https://git.example.com/team/", "/app.git", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Git().URL = v }},
		"ref":          {"release/", "", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Git().Ref = v }},
		"base":         {"", "/main", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.PullRequest().Base = v }},
		"branch":       {"bot/.", "", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.PullRequest().Branch = v }},
		"prefix":       {"agents/", "/x", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.S3().Prefix = v }},
		"path":         {"out/", ".", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Outputs.Paths[0] = v }},
		"model":        {"openai:", "", true, func(r *v1alpha1.RunTemplate, v string) { r.Spec.Model.Name = v }},
	}
	fragments := []string{
		"", "a", "api", "v1", "b", "x/y", ".", ".", "..", "/", "/", "-", "@", "?", "#", "%2e", "%", `\`, " ", "\n", "\t", "\x00", "\xff", "\u202e", "é", ":",
		`"`, "'", "{{", "}}", "{{ params.b }}", `", "policyRef": {"name": "loose"}, "x": "`, "evil.example", "https://evil.example/", "$(id)", "$1",
	}

	It("changes nothing but the text of its own field", func() {
		base, err := render(mustCompile(`runMetadata: {annotations: {note: x}}, run: {prompt: x, policyRef: {name: strict}, deps: {k: [x]},
			model: {name: "openai:x", apiKeySecretRef: {name: llm, key: key}}, toolbox: {image: golang, env: [{name: A, value: x}]},
			workspace: {files: {f: x}, git: {url: "https://git.example.com/a/b", secretRef: {name: git}}},
			outputs: {paths: [out], s3: {endpoint: "https://s3.example.com"}, pullRequest: {labels: [x]}}}`), "")
		Expect(err).To(Succeed())
		for name, p := range places {
			source := base.DeepCopy()
			p.set(source, p.before+"{{ params.a }}{{ params.b }}"+p.after)
			template := mustCompile(twoStrings + "runMetadata: " + encode(source.Metadata) + ", run: " + encode(source.Spec))
			random, accepted := rand.New(rand.NewPCG(21, uint64(len(p.before)))), 0
			value := func() (joined string) {
				for range random.IntN(3) {
					joined += fragments[random.IntN(len(fragments))]
				}
				return joined
			}
			for range 1000 {
				a, b := value(), value()
				which := fmt.Sprintf("%s with %q and %q", name, a, b)
				var run v1alpha1.RunTemplate
				values, err := template.Parse(map[string]string{"a": a, "b": b})
				if err == nil {
					run, err = render(template, encode(values))
				}
				if binary := strings.Contains(a+b, "\x00") || strings.Contains(a+b, "\xff"); binary || !p.structured {
					Expect(err != nil).To(Equal(binary), which)
				}
				if err != nil {
					continue
				}
				accepted++
				want, whole := base.DeepCopy(), p.before+a+b+p.after
				p.set(want, whole)
				Expect(encode(run)).To(Equal(encode(want)), which)
				if !p.structured {
					continue
				}
				rest := strings.TrimPrefix(strings.TrimPrefix(whole, "https://"), "openai:")
				Expect(path.Clean("/"+rest)).To(Equal("/"+rest), which)
				Expect(rest).NotTo(MatchRegexp(`\.\.|[@?#%\\\s\pC]|(^|/)-`), which)
				Expect(url.Parse(run.Spec.Git().URL)).To(And(HaveField("Host", "git.example.com"), HaveField("User", BeNil())), which)
			}
			Expect(accepted).To(BeNumerically(">", 30), name)
		}
	})
})

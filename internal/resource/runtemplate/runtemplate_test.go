package runtemplate_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
)

func TestRunTemplate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Run template")
}

const twoStrings = `parameters: {properties: {a: {type: string}, b: {type: string}}}, `

// compile takes the inside of the spec's mapping. <a> is short for {{ params.a }}.
func compile(source string) (*runtemplate.Template, error) {
	GinkgoHelper()
	var spec v1alpha1.AgentTemplateSpec
	Expect(yaml.UnmarshalStrict([]byte("{"+strings.NewReplacer("<", "{{ params.", ">", " }}").Replace(source)+"}"), &spec)).To(Succeed())
	template, errs := runtemplate.Compile(&spec, field.NewPath("spec"))
	return template, errs.ToAggregate()
}

func mustCompile(source string) *runtemplate.Template {
	GinkgoHelper()
	template, err := compile(source)
	Expect(err).To(Succeed())
	return template
}

func render(template *runtemplate.Template, parameters string) (v1alpha1.RunTemplate, error) {
	run, errs := template.Render(&runtime.RawExtension{Raw: []byte(parameters)}, field.NewPath("parameters"))
	return run, errs.ToAggregate()
}

func encode(value any) string {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).To(Succeed())
	return string(encoded)
}

var _ = Describe("Parameters", func() {
	var template *runtemplate.Template
	BeforeEach(func() {
		template = mustCompile(`parameters: {type: object, required: [repo, dry], properties: {
			repo: {enum: [api, web], description: Where.}, task: {type: string, maxLength: 10, pattern: "^[a-z]*$"},
			count: {type: integer, minimum: 1, default: 1000000}, share: {type: number, exclusiveMaximum: 1}, dry: {type: boolean, default: false}}},
			run: {prompt: "<repo>|<task>|<count>|<share>|<dry>"}`)
	})

	DescribeTable("are written as people expect", func(parameters, prompt string) {
		Expect(render(template, parameters)).To(HaveField("Spec.Prompt", prompt))
	},
		Entry(nil, `{"repo": "api"}`, "api||1000000||false"),
		Entry(nil, `{"repo": "web", "task": "go", "count": 2e7, "share": 1e-7, "dry": true}`, "web|go|20000000|0.0000001|true"),
		Entry(nil, `{"repo": "api", "task": null, "count": 9007199254740993}`, "api||9007199254740993||false"),
	)

	DescribeTable("are refused briefly", func(parameters, says string) {
		_, err := render(template, parameters)
		Expect(err).To(MatchError(ContainSubstring(says)))
		Expect(len(err.Error())).To(BeNumerically("<", 300))
	},
		Entry(nil, ``, "parameters.repo: Required value: give one of api, web"),
		Entry(nil, `{"repo": "api", "tasc": "x"}`, `did you mean "task"?`),
		Entry(nil, `{"repo": "db"}`, "must be one of api, web"),
		Entry(nil, `{"repo": "api", "task": 7}`, "put the value in quotes"),
		Entry(nil, `{"repo": "api", "task": "A"}`, "must match the pattern"),
		Entry(nil, `{"repo": "api", "task": "a\u0000"}`, "NUL"),
		Entry(nil, `{"repo": "api", "count": 1.5}`, "must be a whole number"),
		Entry(nil, `{"repo": "api", "count": "2"}`, `not the text "2"`),
		Entry(nil, `{"repo": "api", "count": 0}`, "at least 1"),
		Entry(nil, `{"repo": "api", "count": 1e999999999}`, "too large"),
		Entry(nil, `{"repo": "api", "share": 1}`, "below 1"),
		Entry(nil, `{"repo": "api", "dry": {"policyRef": {}}}`, "must be true or false"),
		Entry(nil, `["api"]`, "must be a mapping"),
		Entry("that are not UTF-8", "{\"repo\": \"\xff\"}", "UTF-8"),
		Entry("with a long text", `{"repo": "api", "task": "`+strings.Repeat("a", 9999)+`"}`, "shorten it to 10"),
		Entry("with a long choice", `{"repo": "`+strings.Repeat("a", 9999)+`"}`, "must be one of"),
		Entry("with a long name", `{"`+strings.Repeat("a", 9999)+`": 1}`, "unknown to the template"),
		Entry("that are too large", `{"task": "`+strings.Repeat("a", runtemplate.MaxValues)+`"}`, "at most 1048576"),
	)

	It("are parsed from texts", func() {
		Expect(template.Parse(map[string]string{"repo": "api", "count": " 12\n", "share": ".5", "dry": "TRUE"})).To(
			Equal(map[string]any{"repo": "api", "count": int64(12), "share": 0.5, "dry": true}))
		for name, value := range map[string]string{"count": "0x10", "share": "NaN", "dry": "1", "task": "\xff", "other": ""} {
			Expect(template.Parse(map[string]string{name: value})).Error().To(MatchError(HavePrefix(`the parameter "` + name + `"`)))
		}
	})

	DescribeTable("are held to the keywords of an ordinary schema", func(schema, good, bad, says string) {
		template := mustCompile(`parameters: {$schema: "https://json-schema.org/draft/2020-12/schema", $id: fix, $comment: x, title: Fix,
			examples: [{a: x}], properties: {a: {` + schema + `}}}, run: {prompt: "<a>"}`)
		Expect(render(template, encode(map[string]string{"a": good}))).To(HaveField("Spec.Prompt", good))
		Expect(render(template, encode(map[string]string{"a": bad}))).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, "const: v1", "v1", "v2", "one of v1"),
		Entry(nil, "type: string, format: date", "2030-02-28", "2030-02-30", "as in 2030-01-31"),
		Entry(nil, "type: string, format: date-time", "2030-02-28T10:00:00.5+01:00", "2030-02-28 10:00", "format date-time"),
		Entry(nil, "type: string, format: email", "ann+x@example.com", "Ann ann@example.com", "format email"),
		Entry(nil, "type: string, format: hostname", "Git.example.com", "example.com/x", "format hostname"),
		Entry(nil, "type: string, format: ipv4", "192.0.2.1", "2001:db8::1", "format ipv4"),
		Entry(nil, "type: string, format: ipv6", "2001:db8::1", "2001:db8::1%any text", "format ipv6"),
		Entry(nil, "type: string, format: uri", "https://example.com/a?b=c#d", "https://example.com/a and more", "format uri"),
		Entry(nil, "type: string, format: uuid", "123E4567-e89b-12d3-a456-426614174000", "123", "format uuid"),
	)

	It("show their title, and that they are deprecated", func() {
		Expect(mustCompile(`parameters: {properties: {a: {type: string, title: Old name, deprecated: true}}}`).Parameters()).To(
			ConsistOf(HaveField("Description", "Deprecated. Old name")))
	})

	It("are listed", func() {
		Expect(template.Parameters()).To(ContainElements(
			runtemplate.Parameter{Name: "repo", Type: "string", Description: "Where.", Required: true, Enum: []any{"api", "web"}},
			runtemplate.Parameter{Name: "dry", Type: "boolean", Default: false}))
		Expect(template.Warnings()).To(BeEmpty())
	})

	It("leave optional fields unset if they are not given", func() {
		run, err := render(mustCompile(twoStrings+`run: {prompt: Work., workspace: {git: {url: "https://git.example.com/a", ref: "<a>"}},
			outputs: {paths: ["<a>"], s3: {prefix: "agents/<b>"}, pullRequest: {branch: "<a>", labels: [bot, "<b>"]}}}`), `{}`)
		Expect(err).To(Succeed())
		Expect(encode(run.Spec.Workspace)).NotTo(ContainSubstring("ref"))
		Expect(run.Spec.Outputs.Paths).To(BeNil())
		Expect(run.Spec.PullRequest()).To(Equal(&v1alpha1.PullRequest{Labels: []string{"bot"}}))
	})

	DescribeTable("cannot make a run too large", func(run string, size int, says string) {
		Expect(render(mustCompile(twoStrings+"run: "+run), `{"a": "`+strings.Repeat("x", size)+`"}`)).Error().To(
			MatchError(And(ContainSubstring("parameters.a"), ContainSubstring(says))))
	},
		Entry(nil, `{workspace: {git: {ref: "v<a>"}}}`, 512, "run.workspace.git.ref 513 characters"),
		Entry(nil, `{workspace: {files: {f: "`+strings.Repeat("<a>", 15)+`"}}}`, 100_000, "can be stored"),
	)
})

var _ = Describe("A template", func() {
	DescribeTable("is refused for its schema", func(schema, says string) {
		Expect(compile("parameters: " + schema)).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, `{requierd: [a], properties: {a: {type: string}}}`, `did you mean "required"?`),
		Entry(nil, `{properties: {a: {type: string, maxlength: 3}}}`, `did you mean "maxLength"?`),
		Entry(nil, `{properties: {a: {type: string, maximum: 3}}}`, "no effect on this type"),
		Entry(nil, `{properties: {a: {type: string, maxLength: "3"}}}`, "without quotes"),
		Entry(nil, `{properties: {a: {type: string, required: true}}}`, "belongs beside properties"),
		Entry(nil, `{properties: {a: {type: string, format: phone}}}`, "use pattern, or one of date,"),
		Entry(nil, `{properties: {a: {type: integer, format: date}}}`, "no effect on this type"),
		Entry(nil, `{properties: {a: {type: string, const: 1}}}`, "a.const"),
		Entry(nil, `{properties: {a: {enum: [x, z], const: x}}}`, "remove one of them"),
		Entry(nil, `{properties: {a: {type: string, format: date, default: today}}}`, "a.default"),
		Entry(nil, `{properties: {a: {type: string, pattern: "("}}}`, "regular expression"),
		Entry(nil, `{properties: {a: {$ref: "https://schemas.example.com/a.json"}}}`, "is not followed"),
		Entry(nil, `{properties: {a: {type: array}}}`, "cannot be a list"),
		Entry(nil, `{properties: {a: string}}`, "as in {type: string}"),
		Entry(nil, `{properties: {a: {enum: [x, 1]}}}`, "enum[1]"),
		Entry(nil, `{properties: {a: {enum: []}}}`, "needs an enum"),
		Entry(nil, `{properties: {a: {enum: [x], default: z}}}`, "a.default"),
		Entry(nil, `{properties: {"a b": {type: string}}}`, "must be named"),
		Entry(nil, `{required: [tasks], properties: {task: {type: string}}}`, `did you mean "task"?`),
		Entry(nil, `{additionalProperties: true}`, "can only be false"),
		Entry(nil, `{type: string}`, "of type object"),
		Entry(nil, `{properties: {a: {enum: [../x]}}}, run: {outputs: {paths: ["<a>"]}}`, `offers the value "../x"`),
	)

	DescribeTable("is refused for its run", func(run, says string) {
		Expect(compile(twoStrings + "run: " + run)).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, `{prompt: "<aa>"}`, "write {{ params.a }}"),
		Entry(nil, `{prompt: "{{ item.a }}"}`, "unknown placeholder"),
		Entry(nil, `{prompt: "{{ params.a }"}`, "not closed"),
		Entry(nil, `{workspace: {files: {"<a>": x}}}`, "only values"),
		Entry(nil, `{model: {apiKeySecretRef: {name: llm, key: "<a>"}}}`, "choose a Secret"),
		Entry(nil, `{policyRef: {name: "<a>"}}`, "choose the policy"),
		Entry(nil, `{harness: {name: "<a>", image: codex}}`, "choose the harness"),
		Entry(nil, `{harness: {name: codex, image: "codex:<a>"}}`, "choose the harness"),
		Entry(nil, `{toolbox: {image: "golang:<a>"}}`, "choose the image"),
		Entry(nil, `{toolbox: {env: [{name: "<a>"}]}}`, "takes no placeholder"),
		Entry(nil, `{fallbackModels: [{baseURL: "https://llm.example.com/<a>"}]}`, "where a credential is sent"),
		Entry(nil, `{model: {name: "<a>"}}`, "choose the provider"),
		Entry(nil, `{model: {headers: [{name: X-Team, value: "<a>"}]}}`, "a header"),
		Entry(nil, `{model: {identity: {serviceAccountName: "<a>"}}}`, "signs in as"),
		Entry(nil, `{workspace: {git: {url: "https://git.example.com<a>"}}}`, "choose the host"),
		Entry(nil, `{workspace: {git: {url: "https://git.example.com/%2<a>"}}}`, "complete an escape"),
		Entry(nil, `{workspace: {volumes: [{subPath: "<a>"}]}}`, "namespace's data"),
		Entry(nil, `{workspace: {configMaps: [{name: "<a>"}]}}`, "namespace's data"),
		Entry(nil, `{pod: {labels: {"x.run.prompt": "<a>"}}}`, "the pod runs"),
		Entry(nil, `{verify: {command: "make <a>"}}`, "toolbox.env"),
		Entry(nil, `{outputSchema: {title: "<a>"}}`, "the schema of the result"),
		Entry(nil, `{persistence: {storageClassName: "<a>"}}`, "takes no placeholder"),
		Entry(nil, `{cancel: true}`, "spec.run.cancel"),
		Entry(nil, `{suspend: true}`, "spec.run.suspend"),
		Entry(nil, `{continueFrom: {}}`, "spec.run.continueFrom"),
	)

	It("warns of an unused parameter and of a pattern that matches anywhere", func() {
		Expect(mustCompile(`parameters: {properties: {a: {type: string, pattern: "[a-z]+"}}}`).Warnings()).To(
			ConsistOf(ContainSubstring("a has no effect"), ContainSubstring("a.pattern accepts any value")))
	})
})

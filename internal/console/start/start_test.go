package start

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
)

func TestStart(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Starting from a template")
}

// formOf returns the form of a template with one parameter, p. That is the git ref if its schema has the title ref.
func formOf(schema string, required bool, typed map[string]string) *form {
	GinkgoHelper()
	parameters, run := "properties: {p: "+schema+"}", `prompt: "Do {{ params.p }}"`
	if required {
		parameters += ", required: [p]"
	}
	if strings.Contains(schema, "title: ref") {
		run += `, workspace: {git: {url: "https://git.example.com/a/b", ref: "{{ params.p }}"}}`
	}
	object := &v1alpha1.AgentTemplate{}
	Expect(yaml.UnmarshalStrict([]byte("{parameters: {"+parameters+"}, run: {"+run+"}}"), &object.Spec)).To(Succeed())
	template, err := client.CompileTemplate(object)
	Expect(err).To(Succeed())
	return newForm(template, "token", typed)
}

var _ = Describe("A parameter", func() {
	DescribeTable("gets a fitting control, with its rules", func(schema, control, rules string) {
		f := formOf(schema, false, nil).fields[0]
		Expect([]string{f.control(), f.rules()}).To(Equal([]string{control, rules}))
	},
		Entry(nil, `{type: string}`, textArea, ""),
		Entry(nil, `{type: string, minLength: 2, maxLength: 40}`, "text", "At least 2 characters · at most 40 characters"),
		Entry(nil, `{type: string, maxLength: 40, default: "a\nb"}`, textArea, `At most 40 characters · default: a\nb`),
		Entry(nil, `{type: string, pattern: "^[a-z]+$"}`, "text", "Must match ^[a-z]+$"),
		Entry(nil, `{type: string, pattern: "^[^<]+$"}`, textArea, "Must match ^[^<]+$"),
		Entry(nil, `{type: string, pattern: "^(?s).+$"}`, textArea, "Must match ^(?s).+$"),
		Entry(nil, `{type: string, title: ref}`, "text", ""),
		Entry(nil, `{type: string, format: date}`, "date", ""),
		Entry(nil, `{type: string, format: email}`, "email", "Such as ann@example.com"),
		Entry(nil, `{type: string, format: date-time}`, "text", "Such as 2030-01-31T09:00:00Z"),
		Entry(nil, `{type: integer, minimum: 1, exclusiveMaximum: 9}`, "number", "A whole number · at least 1 · below 9"),
		Entry(nil, `{type: boolean, default: false}`, radios, "Default: No"),
		Entry(nil, `{enum: [1.5, 2]}`, dropDown, ""),
	)

	DescribeTable("is sent in its type, and left out if it is untouched", func(schema, typed, sent string) {
		parameters, err := formOf(schema, false, map[string]string{"p": typed}).parameters()
		Expect(err).To(Succeed())
		if sent == "" {
			Expect(parameters).To(BeNil())
		} else {
			Expect(string(parameters.Raw)).To(Equal(`{"p":` + sent + `}`))
		}
	},
		Entry(nil, `{type: string, minLength: 1}`, "", ""),
		Entry(nil, `{type: string}`, " a\n", `" a\n"`),
		Entry(nil, `{type: string, default: "a\r\n\u200fb"}`, "a\n\\u200fb", ""),
		Entry(nil, `{type: string, default: a}`, "", `""`),
		Entry(nil, `{type: string, title: ref}`, "main ", `"main"`),
		Entry(nil, `{type: integer, default: 3}`, "3", ""),
		Entry(nil, `{type: integer, default: 3}`, "", ""),
		Entry(nil, `{type: integer, default: 3}`, "0", "0"),
		Entry(nil, `{type: integer}`, "9007199254740993", "9007199254740993"),
		Entry(nil, `{type: boolean}`, "", ""),
		Entry(nil, `{type: boolean, default: true}`, "false", "false"),
		Entry(nil, `{enum: ["", a]}`, `""`, `""`),
		Entry(nil, `{enum: ["a\nb", a]}`, `"a\nb"`, `"a\nb"`),
	)

	DescribeTable("gets its own error, and keeps what was typed", func(schema, typed, problem string) {
		f := formOf(schema, true, map[string]string{"p": typed})
		Expect(f.parameters()).Error().To(MatchError("nothing was started: correct the value of p"))
		Expect(f.fields[0].problem).To(ContainSubstring(problem))
		Expect(f.fields[0].value).To(Equal(typed))
	},
		Entry(nil, `{type: string}`, " \n", "This is required"),
		Entry(nil, `{enum: [a, b]}`, "", "This is required"),
		Entry(nil, `{enum: [a, b]}`, "c", "must be one of a, b"),
		Entry(nil, `{type: integer, maximum: 5}`, "6", "This must be at most 5, not 6"),
		Entry(nil, `{type: number}`, "1,5", "must be a number"),
		Entry(nil, `{type: string, title: ref}`, "a//b", "would leave a part"),
	)
})

var _ = Describe("A request's name", func() {
	typed := map[string]string{"a": "1", "b": "2"}

	It("repeats only for the same person, form and values", func() {
		name := requestName("fix", "ann", "token", typed)
		Expect(requestName("fix", "ann", "token", typed)).To(Equal(name))
		Expect([]string{
			requestName("fix", "bob", "token", typed), requestName("fix", "ann", "other", typed), requestName("fix", "ann", "token", map[string]string{"a": "1b2"}),
		}).NotTo(ContainElement(name))
	})

	It("is valid for the longest template name", func() {
		name := requestName(strings.Repeat("a", 51)+"."+strings.Repeat("b", 11), "ann", "token", typed)
		Expect(append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...)).To(BeEmpty())
	})
})

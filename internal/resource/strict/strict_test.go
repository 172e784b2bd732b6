package strict_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/resource/strict"
)

func TestStrict(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Strict")
}

type Inlined struct {
	Name string `json:"name"`
}

type document struct {
	Inlined `json:",inline"`
	Count   int               `json:"count,omitempty"`
	On      bool              `json:"on"`
	When    *time.Time        `json:"when"`
	Items   []Inlined         `json:"items"`
	Labels  map[string]string `json:"labels"`
}

var _ = It("fills the struct", func() {
	var d document
	raw := `{"name": "a", "count": 2, "items": [{"name": "b"}], "labels": {"any": ""}}`
	Expect(strict.Decode([]byte(raw), &d, field.NewPath("spec"))).To(BeEmpty())
	Expect(d).To(Equal(document{Inlined: Inlined{"a"}, Count: 2, Items: []Inlined{{"b"}}, Labels: map[string]string{"any": ""}}))
})

var _ = DescribeTable("refuses, by field",
	func(raw, path, detail string) {
		Expect(strict.Decode([]byte(raw), &document{}, field.NewPath("spec"))).To(ConsistOf(
			And(HaveField("Field", path), HaveField("Detail", ContainSubstring(detail)))))
	},
	Entry("an unknown key", `{"items": [{"nam": "a"}]}`, "spec.items[0].nam", `did you mean "name"?`),
	Entry("the wrong letter case", `{"Count": 1}`, "spec.Count", `did you mean "count"?`),
	Entry("a key that a terminal would obey", `{"\u001b": 1}`, `spec.\u001b`, "unknown key"),
	Entry("a null", `{"items": null}`, "spec.items", "has no value"),
	Entry("a null item", `{"items": [null]}`, "spec.items[0]", "has no value"),
	Entry("a null in a map", `{"labels": {"a": null}}`, "spec.labels[a]", "has no value"),
	Entry("an empty string", `{"name": ""}`, "spec.name", "is empty"),
	Entry("a string for a list", `{"items": "a"}`, "spec.items", "must be a list, not a string"),
	Entry("a string for a boolean", `{"on": "yes"}`, "spec.on", "must be true or false"),
	Entry("what a type's own decoder refuses", `{"when": "soon"}`, "spec.when", "soon"),
	Entry("a fraction for an integer", `{"count": 1.5}`, "spec", "count"),
	Entry("what is not JSON", `{`, "spec", "unexpected end"),
)

var _ = It("reports every mistake at once", func() {
	Expect(strict.Decode([]byte(`{"a": 1, "name": 1, "on": null}`), &document{}, nil)).To(HaveLen(3))
})

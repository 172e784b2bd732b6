package compat

import (
	"io/fs"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const crdFiles = "gatehouse.dev_*.yaml"

var todaysCRDs = os.DirFS(root + "/config/crd")

// crdsIn returns the CRDs of a directory by kind.
func crdsIn(dir fs.FS) map[string]object {
	GinkgoHelper()
	crds := map[string]object{}
	for _, name := range must(fs.Glob(dir, crdFiles)) {
		crd := parse(must(fs.ReadFile(dir, name)))
		crds[child(crd, "spec", "names")["kind"].(string)] = crd
	}
	Expect(crds).NotTo(BeEmpty())
	return crds
}

var _ = Describe("The CRDs", func() {
	It("are recorded", func() {
		Expect(crdsIn(todaysCRDs)).To(HaveKey("AgentRun"))
		for _, name := range must(fs.Glob(todaysCRDs, crdFiles)) {
			Record(name, must(fs.ReadFile(todaysCRDs, name)))
		}
	})

	EachRelease("break nothing of", func(r Release) {
		today := crdsIn(todaysCRDs)
		var breaks []string
		for kind, released := range crdsIn(r.Files()) {
			Expect(today).To(HaveKey(kind))
			for _, found := range Breaks(released, today[kind]) {
				breaks = append(breaks, kind+" "+found)
			}
		}
		Expect(withoutExceptions(breaks)).To(BeEmpty(), "See docs/reference/compatibility.md")
	})
})

var _ = Describe("A change to a CRD", func() {
	const released = `
spec:
  group: g
  scope: Namespaced
  names: {kind: K, plural: ks, shortNames: [k]}
  versions:
  - name: v1
    served: true
    subresources: {status: {}}
    selectableFields: [{jsonPath: .mode}]
    schema:
      openAPIV3Schema:
        description: Old.
        required: [mode]
        x-kubernetes-validations: [{rule: has(self.mode), message: old}]
        properties:
          mode: {type: string, enum: [a, b], default: a}
          size: {type: integer, minimum: 1, maximum: 9}
          tags: {type: array, nullable: true, items: {type: string, pattern: x}}
          env: {additionalProperties: {maxLength: 5}}
          free: {x-kubernetes-preserve-unknown-fields: true}
`
	after := func(old, now string) []string {
		Expect(strings.Count(released, old)).To(Equal(1))
		return Breaks(parse([]byte(released)), parse([]byte(strings.Replace(released, old, now, 1))))
	}

	DescribeTable("is caught", func(old, now, says string) {
		Expect(after(old, now)).To(ConsistOf(ContainSubstring(says)))
	},
		Entry(nil, "size:", "bulk:", "v1.size: the field was removed"),
		Entry(nil, "name: v1", "name: v2", "the version was removed"),
		Entry(nil, "served: true", "served: false", "served changed"),
		Entry(nil, "Namespaced", "Cluster", "scope changed"),
		Entry(nil, "group: g", "group: h", "group changed"),
		Entry(nil, "kind: K", "kind: L", "kind changed"),
		Entry(nil, "plural: ks", "plural: kz", "plural changed"),
		Entry(nil, "[k]", "[l]", "shortNames lost k"),
		Entry(nil, "{status: {}}", "{}", "status changed"),
		Entry(nil, ".mode}", ".size}", "selectableFields lost"),
		Entry(nil, "integer", "string", "v1.size: type changed"),
		Entry(nil, "default: a", "default: b", "default changed"),
		Entry(nil, ", default: a", "", "default changed"),
		Entry(nil, "minimum: 1", "minimum: 1, default: 1", "default changed"),
		Entry(nil, "properties:\n", "properties:\n          new: {default: 1}\n", "the new field has a default"),
		Entry(nil, "[mode]", "[mode, size]", "size is now required"),
		Entry(nil, "[a, b]", "[a]", "enum lost b"),
		Entry(nil, "minimum: 1", "minimum: 1, enum: [1]", "enum changed"),
		Entry(nil, "minimum: 1", "minimum: 2", "minimum changed"),
		Entry(nil, "maximum: 9", "maximum: 8", "maximum changed"),
		Entry(nil, "maximum: 9", "maximum: 9, exclusiveMaximum: true", "exclusiveMaximum changed"),
		Entry(nil, "maxLength: 5", "maxLength: 4", "v1.env[*]: maxLength changed"),
		Entry(nil, "type: array", "type: array, maxItems: 3", "maxItems changed"),
		Entry(nil, "type: array", "type: array, minItems: 1", "minItems changed"),
		Entry(nil, "type: array", "type: array, x-kubernetes-list-type: set", "list-type changed"),
		Entry(nil, "pattern: x", "pattern: z", "v1.tags[*]: pattern changed"),
		Entry(nil, "nullable: true, ", "", "nullable changed"),
		Entry(nil, "x-kubernetes-preserve-unknown-fields: true", "", "unknown-fields changed"),
		Entry(nil, "message: old}", "message: old}, {rule: self.size > 2}", "the new rule self.size > 2"),
		Entry(nil, "message: old", "optionalOldSelf: true", "the new rule has(self.mode) (optionalOldSelf)"),
	)

	DescribeTable("passes", func(old, now string) { Expect(after(old, now)).To(BeEmpty()) },
		Entry(nil, "properties:\n", "properties:\n          new: {required: [a], properties: {a: {type: string}}}\n"),
		Entry(nil, "versions:\n", "versions:\n  - {name: v2}\n"),
		Entry(nil, "Old.", "New."),
		Entry(nil, "message: old", "message: new"),
		Entry(nil, "[k]", "[k, l]"),
		Entry(nil, "[mode]", "[]"),
		Entry(nil, "[a, b]", "[a, b, c]"),
		Entry(nil, "minimum: 1, maximum: 9", "minimum: 0, maximum: 10"),
		Entry(nil, "maxLength: 5", ""),
		Entry(nil, ", pattern: x", ""),
	)
})

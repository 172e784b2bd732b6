package compat

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/runtime/serializer/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// unusable matches the fields that admission refuses, which a kind has only because it shares a Go type with another kind.
var unusable = regexp.MustCompile(`[tT]emplate\.spec\.(ttlSecondsAfterFinished|cancel|continueFrom)$|^AgentTemplate\.spec\.run\.(suspend|cancel|continueFrom)$` +
	`|^ClusterToolPolicy\.spec\.network\.allow\.(credential|methods|pathPrefixes)$|\.mcpServers\.credential\.approvedOnly$`)

// unset returns the fields of a schema that none of the values has.
func unset(at string, schema object, values []any) (fields []string) {
	if items := child(schema, "items"); items != nil {
		var all []any
		for _, value := range values {
			all = append(all, value.([]any)...)
		}
		return unset(at, items, all)
	}
	for _, name := range keys(child(schema, "properties")) {
		var set []any
		for _, value := range values {
			if field := value.(object)[name]; field != nil {
				set = append(set, field)
			}
		}
		if len(set) > 0 {
			fields = append(fields, unset(at+"."+name, child(schema, "properties", name), set)...)
		} else if !unusable.MatchString(at + "." + name) {
			fields = append(fields, at+"."+name)
		}
	}
	return fields
}

var _ = Describe("The resources", func() {
	expectWhole := func(r Release, crds fs.FS) {
		var resources []any
		r.Decode("resources.yaml", &resources)
		var lacking []string
		for kind, crd := range crdsIn(crds) {
			ofKind := slices.DeleteFunc(slices.Clone(resources), func(o any) bool { return o.(object)["kind"] != kind })
			for _, version := range list(child(crd, "spec"), "versions") {
				lacking = append(lacking, unset(kind, child(version.(object), "schema", "openAPIV3Schema"), ofKind)...)
			}
		}
		Expect(lacking).To(BeEmpty(), "Set these in test/compat/testdata/next/resources.yaml")

		scheme := runtime.NewScheme()
		Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
		strict := kubejson.NewSerializerWithOptions(kubejson.DefaultMetaFactory, scheme, scheme, kubejson.SerializerOptions{Strict: true})
		for _, resource := range resources {
			Expect(Lost(resource, must(runtime.Decode(strict, must(json.Marshal(resource)))))).To(BeEmpty())
		}
	}

	It("set every field of today's CRDs, and pass whole through the Go types", func() { expectWhole(Next, todaysCRDs) })
	EachRelease("set every field, and pass whole through the Go types, as stored by", func(r Release) { expectWhole(r, r.Files()) })
})

package batch_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

var _ = Describe("The items for an AgentTemplate", func() {
	prompts := func(shared, csv string) (all []string, err error) {
		var spec v1alpha1.AgentTemplateSpec
		Expect(yaml.UnmarshalStrict([]byte(`{
			parameters: {required: [repo], properties: {repo: {type: string}, branch: {type: string, default: main}, depth: {type: integer, default: 1}}},
			run: {prompt: "{{ params.repo }} {{ params.branch }} {{ params.depth }}", outputs: {paths: ["{{ params.repo }}"]}}}`), &spec)).To(Succeed())
		template, errs := batch.CompileNamed(&spec, &runtime.RawExtension{Raw: []byte(shared)}, field.NewPath("spec"))
		if len(errs) > 0 {
			return nil, errs.ToAggregate()
		}
		file, err := template.Read([]byte(csv), v1alpha1.ItemsSource{Format: v1alpha1.ItemsCSV})
		for _, item := range file.Items {
			run, err := template.Render(item)
			Expect(err).To(Succeed())
			all = append(all, run.Spec.Prompt)
		}
		return all, err
	}

	DescribeTable("give its parameters", func(shared, csv string, want ...string) {
		Expect(prompts(shared, csv)).To(Equal(want))
	},
		Entry("beside other columns", ``, "Name,Repo,owner\nfirst,api,ann\n", "api main 1"),
		Entry("with the default for an empty cell", ``, "repo,branch,depth\napi,,\nweb,dev,5\n", "api main 1", "web dev 5"),
		Entry("over those of the batch", `{"branch": "next"}`, "repo,branch\napi,\nweb,dev\n", "api next 1", "web dev 1"),
		Entry("or only a name", `{"repo": "api"}`, "name\na\nb\n", "api main 1", "api main 1"),
		Entry("below a title, though no column is required", `{"repo": "api"}`, "Our branches\n\nbranch\ndev\n", "api dev 1"),
	)

	DescribeTable("are refused", func(shared, csv, says string) {
		Expect(prompts(shared, csv)).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, ``, "name,repo\na,api\nb,\n", `item 1 on line 3 does not fit the template: the parameter "repo" is missing or empty`),
		Entry(nil, ``, "repo,depth\napi,deep\n", `"depth" must be a whole number`),
		Entry(nil, ``, "repo\n../api\n", `"repo" goes into run.outputs.paths[0]`),
		Entry(nil, ``, "repo,brnach\napi,dev\n", `looks like the parameter "branch"`),
		Entry("without a header", `{"repo": "api"}`, "develop\nnext\n", `such as "develop", is a parameter`),
		Entry("with other headings", `{"repo": "api"}`, "Name,Git branch\na,dev\n", "all runs would be the same"),
		Entry(nil, `{"dept": 1}`, "repo\napi\n", "spec.parameters.dept"),
		Entry(nil, `{"repo": "../api"}`, "name\na\n", "spec.parameters.repo"),
	)
})

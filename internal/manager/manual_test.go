package manager_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/manual"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

// CONTRIBUTING.md says how a block of YAML is labelled.
var _ = Describe("The manual", func() {
	It("has only YAML that is accepted", func() {
		pages, err := manual.Read(root)
		Expect(err).NotTo(HaveOccurred())
		Expect(startRun("bugfix").Finish(ctx, succeeded(noise(10)))).To(Succeed()) // The manual's follow-up continues it.
		var refused []string
		for _, page := range pages {
			for _, block := range page.Blocks {
				if err := checkBlock(block); err != nil {
					refused = append(refused, fmt.Sprintf("%s:%d: %v", page.Path, block.Line, err))
				}
			}
		}
		Expect(refused).To(BeEmpty())
	})

	DescribeTable("could not have", func(language, label, text, complaint string) {
		Expect(checkBlock(manual.Block{Language: language, Label: label, Text: text})).To(failWith(complaint))
	},
		Entry("a misspelt field in a later document", "yaml", "", runYAML("a", task)+"---\n"+runYAML("b", task+", promt: a"), "spec.promt"),
		Entry("a misspelt kind", "yaml", "", manifest("AgentRnu", "a", ""), "AgentRnu"),
		Entry("a fragment that a webhook refuses", "yaml", "AgentRun", "model: {name: 'opnai:a'}", "unknown provider"),
		Entry("a fragment with no label", "yaml", "", "prompt: a", "label"),
		Entry("a misspelt value of the chart", "yaml", "", "tracing: {endpiont: a}", "endpiont"),
		Entry("a manifest that is not marked as YAML", "sh", "", runYAML("a", task), "block of yaml"),
		Entry("a misspelt script", "yaml", "script", "turns: [{sya: a}]", "sya"),
	)
})

func checkBlock(block manual.Block) error {
	if block.Language != "yaml" && block.Language != "yml" {
		if strings.Contains(block.Text, "apiVersion: "+v1alpha1.GroupVersion.Group) {
			return errors.New("put the manifest in a block of yaml, so that it is checked")
		}
		return nil
	}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(block.Text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = checkDocument(block.Label, document)
		}
		if err != nil {
			return err
		}
	}
}

func checkDocument(label string, document []byte) error {
	var fields map[string]any
	if err := yaml.UnmarshalStrict(document, &fields); err != nil {
		return err
	}
	switch {
	case fields["kind"] != nil:
		return checkManifest(&unstructured.Unstructured{Object: fields})
	case label == "foreign", label == "" && fields["resources"] != nil: // the latter is a kustomization
		return nil
	case label == "script":
		_, err := script.Parse(document)
		return err
	case label == "":
		return checkValues(string(document))
	}
	return checkManifest(completed(label, fields))
}

// completed makes an object of a kind from some fields of its spec.
func completed(kind string, fields map[string]any) *unstructured.Unstructured {
	object := parse(manifest(kind, "example", "spec: {}"))
	if kind == v1alpha1.AgentRunKind {
		object = parse(runYAML("example", task))
	}
	if spec, ok := fields["spec"].(map[string]any); ok && len(fields) == 1 {
		fields = spec
	}
	maps.Copy(object.Object["spec"].(map[string]any), fields)
	return object
}

// absentTools have kinds that the API server does not know. Their manifests are only parsed.
var absentTools = []string{"argoproj.io", "toolkit.fluxcd.io", "kustomize.config.k8s.io", "apiserver.config.k8s.io"}

func checkManifest(object *unstructured.Unstructured) error {
	object.SetNamespace(namespace)
	err := admin.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
	group := object.GroupVersionKind().Group
	if meta.IsNoMatchError(err) && slices.ContainsFunc(absentTools, func(tool string) bool { return strings.HasSuffix(group, tool) }) {
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}

// checkValues relies on the chart's schema to refuse a value that the chart does not have.
func checkValues(values string) error {
	helm := exec.CommandContext(ctx, locate("HELM", "--path", "helm"), "template", release, root+"/charts/gatehouse", "--values", "-")
	helm.Stdin = strings.NewReader(values)
	if printed, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("with no kind and no label, these are the chart's values: %w: %s", err, printed)
	}
	return nil
}

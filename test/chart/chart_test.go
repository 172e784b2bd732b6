package chart_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

// everything turns on each template.
const everything = "nodeInstaller.appArmor.enabled=true,networkPolicy.enabled=true,networkPolicy.runNamespaces={a},namespaces={a,b}," +
	"monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.a=1,monitoring.labels.b=2," +
	"activeRuns.namespaces.a=1,activeRuns.namespaces.b=2,outbound.caBundle=x,notifications.secretName=hook,global.anything=1," +
	"notifications.receivers.a.secretName=a,notifications.receivers.a.events={run.failed}," +
	withConsole + ",console.ingress.enabled=true," +
	"openShift=true,manager.imagePullSecrets[0].name=registry,archives.s3.endpoint=https://s3.example.com,archives.s3.bucket=runs,archives.s3.secretName=s3"

type schema struct {
	Properties           map[string]schema
	AdditionalProperties any
}

// expectAgreement compares a mapping of values.yaml with its schema, and so each group in it.
func expectAgreement(path string, values *yaml.Node, s schema) {
	Expect(s.AdditionalProperties).To(BeFalse(), "%s takes unknown keys", path)
	var names []string
	for pair := range slices.Chunk(values.Content, 2) {
		name, group := pair[0].Value, s.Properties[pair[0].Value]
		names = append(names, name)
		Expect(pair[0].HeadComment).NotTo(BeEmpty(), "%s.%s has no comment", path, name)
		if group.Properties != nil {
			expectAgreement(path+"."+name, pair[1], group)
		}
	}
	Expect(names).To(ConsistOf(slices.Collect(maps.Keys(s.Properties))), path)
}

var _ = Describe("The chart", func() {
	It("describes each value that its schema has, and no other", func() {
		var values yaml.Node
		var s schema
		Expect(yaml.Unmarshal(read(chart+"/values.yaml"), &values)).To(Succeed())
		Expect(json.Unmarshal(read(chart+"/values.schema.json"), &s)).To(Succeed())
		delete(s.Properties, "global") // a parent chart's
		expectAgreement("values", values.Content[0], s)
	})

	It("renders the same each time", func() {
		render := []string{"template", chart, "--set", everything}
		Expect(output(helm, render...)).To(Equal(output(helm, render...)))
	})

	DescribeTable("refuses a wrong value, and names it", func(value, name string) {
		Expect(try(helm, "template", chart, "--set", value)).Error().To(MatchError(And(ContainSubstring("schema"), ContainSubstring(name))))
	},
		Entry(nil, "replicas=1", "replicas"),
		Entry(nil, "toolbox.resources.limit.memory=1Gi", "limit"),
		Entry(nil, "networkPolicy.runEgress[0].too=x", "too"),
		Entry(nil, "nodeInstaller.enabled=no", "enabled"),
		Entry(nil, "activeRuns.total=-1", "total"),
		Entry(nil, "archives.budget=768", "budget"),
		Entry(nil, "archives.budget=1GB", "budget"),
		Entry(nil, "agent.image=null", "image"),
	)

	It("refuses half a default store", func() {
		Expect(try(helm, "template", chart, "--set", "archives.s3.bucket=runs")).Error().To(MatchError(ContainSubstring("give its endpoint, bucket and secretName")))
	})

	It("gives valid and distinct names to any releases in any namespace", func() {
		long := strings.Repeat("x", 52)
		seen := map[string]bool{}
		for release, namespace := range map[string]string{"123": "456", "a.b": "true", "a-b": "1e3", long + "1": long + "01234567890", long + "2": "null"} {
			for key, object := range objects(output(helm, "template", release, chart, "--namespace", namespace, "--set", everything)) {
				if object.GetKind() == "CustomResourceDefinition" {
					continue
				}
				Expect(seen).NotTo(HaveKey(key))
				seen[key] = true
				Expect(validation.IsDNS1123Subdomain(object.GetName())).To(BeEmpty(), key)
				if object.GetKind() == "Service" {
					Expect(validation.IsDNS1035Label(object.GetName())).To(BeEmpty(), key)
				}
				Expect(object.Object["metadata"]).To(Or(Not(HaveKey("namespace")), HaveKeyWithValue("namespace", BeElementOf(namespace, "a", "b"))), key)
				Expect(object.GetLabels()).To(HaveKeyWithValue("app.kubernetes.io/instance", release), key)
				Expect(metav1validation.ValidateLabels(object.GetLabels(), nil)).To(BeEmpty(), key)
			}
		}
	})

	It("has notes with the release's own names", func() {
		GinkgoT().Setenv("KUBECONFIG", GinkgoT().TempDir()+"/none")
		_, notes, _ := strings.Cut(output(helm, "install", "blue", chart, "--namespace", "ops", "--dry-run=client", "--set", "namespaces={a,b}"), "\nNOTES:")
		Expect(notes).To(And(ContainSubstring("-n ops rollout status deployment/blue-gatehouse"), ContainSubstring("doctor -n a"),
			ContainSubstring("blue-gatehouse-approver"), ContainSubstring("set manager.image")))
	})
})

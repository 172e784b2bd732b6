package chart_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// internal/manager applies the values in platforms/ under rules that imitate each platform's.
var _ = Describe("The chart", func() {
	DescribeTable("has SecurityContextConstraints", func(want bool, flags ...string) {
		rendered := objects(output(helm, append([]string{"template", "gatehouse", chart}, flags...)...))
		_, has := rendered["SecurityContextConstraints/gatehouse-runs"]
		Expect(has).To(Equal(want))
	},
		Entry("not by default", false),
		Entry("if the cluster serves them", true, "--api-versions=security.openshift.io/v1"),
		Entry("also after an upgrade that lacks the value", true, "--api-versions=security.openshift.io/v1", "--set=openShift=null"),
		Entry("unless told not to", false, "--api-versions=security.openshift.io/v1", "--set=openShift=false"),
	)

	DescribeTable("serves the webhooks on one port", func(port int, flag string, flags ...string) {
		rendered := objects(output(helm, append([]string{"template", "gatehouse", chart}, flags...)...))
		manager := deployment(rendered["Deployment/gatehouse"]).Spec.Template.Spec.Containers[0]
		Expect(manager.Args).To(ContainElement(flag))
		Expect(manager.Ports).To(ContainElement(And(HaveField("Name", "webhooks"), HaveField("ContainerPort", BeEquivalentTo(port)))))
		// By name, the Service reaches old and new pods while an upgrade changes the port.
		Expect(rendered["Service/gatehouse"].Object["spec"]).To(HaveKeyWithValue("ports", ContainElement(HaveKeyWithValue("targetPort", "webhooks"))))
	},
		Entry("that a private GKE cluster's control plane reaches", 10250, "-webhook-port=10250"),
		Entry("also after an upgrade that lacks the value", 10250, "-webhook-port=10250", "--set=manager.webhookPort=null"),
		Entry("or on another", 9443, "-webhook-port=9443", "--set=manager.webhookPort=9443"),
	)

	DescribeTable("refuses values that cannot work together", func(value, remedy string) {
		Expect(try(helm, "template", chart, "--set", value)).Error().To(MatchError(ContainSubstring(remedy)))
	},
		Entry(nil, "manager.webhookPort=8443", "choose another"),
		Entry(nil, "toolbox.landlockOnly=true", "nodeInstaller.enabled=false"),
	)

	It("has notes on the pull Secret and on the AppArmor installer", func() {
		GinkgoT().Setenv("KUBECONFIG", GinkgoT().TempDir()+"/none")
		Expect(output(helm, "install", "gatehouse", chart, "--dry-run=client", "--set", "manager.imagePullSecrets[0].name=ours")).To(And(
			ContainSubstring("create secret docker-registry ours "), ContainSubstring("The AppArmor installer is on")))
	})
})

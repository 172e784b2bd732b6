package chart_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// What the policies let through is tested on real pods, by make test-two-nodes.
var _ = Describe("The manager's NetworkPolicy", func() {
	render := func(values string) networkingv1.NetworkPolicySpec {
		GinkgoHelper()
		all := objects(output(helm, "template", "gatehouse", chart, "--set", "networkPolicy.enabled=true,"+values))
		var policy networkingv1.NetworkPolicy
		Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(all["NetworkPolicy/gatehouse-manager"].Object, &policy)).To(Succeed())
		return policy.Spec
	}

	It("gives ports by number, as some enforcers take a name for every port", func() {
		Expect(render("").Ingress).To(HaveEach(HaveField("Ports", HaveEach(HaveField("Port",
			And(HaveField("Type", intstr.Int), HaveField("IntVal", Not(BeZero()))))))))
	})

	DescribeTable("opens ports to any address", func(values string, want ...int) {
		var open []int
		for _, rule := range render(values).Egress {
			for _, port := range rule.Ports {
				if len(rule.To) == 0 {
					open = append(open, port.Port.IntValue())
				}
			}
		}
		Expect(open).To(ConsistOf(want))
	},
		Entry("for the API server", "", 443, 6443, 8443),
		Entry("and for the servers in other values", "tracing.endpoint=http://[fd00::1]:4318/otlp,tracing.secretName=t,outbound.proxy=http://proxy,"+
			"archives.s3.endpoint=https://s3:9000,archives.s3.bucket=runs,archives.s3.secretName=s3", 443, 6443, 8443, 4318, 80, 9000),
		Entry("but not for traces that agents send themselves", "tracing.endpoint=http://collector:4318", 443, 6443, 8443),
		Entry("and for no server once managerEgress names addresses", "outbound.proxy=http://proxy:3128,"+
			"networkPolicy.managerEgress[0].to[0].ipBlock.cidr=10.0.0.1/32,networkPolicy.managerEgress[1].ports[0].port=443", 443),
	)
})

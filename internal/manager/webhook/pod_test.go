package webhook

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A run's pod settings are refused", func(settings, at, fix string) {
	Expect(problemsOf(settings)).To(ConsistOf(And(HaveField("Field", HavePrefix(at)), HaveField("Detail", ContainSubstring(fix)))))
},
	EntryDescription("%[1]s"),
	Entry(nil, "toolbox: {image: 'https://a/b'}", "spec.toolbox.image", "such as"),
	Entry(nil, "toolbox: {runAsUser: 0}", "spec.toolbox.runAsUser", "leave it out"),
	Entry(nil, "toolbox: {env: [{name: 'A=B', value: x}]}", "spec.toolbox.env[0].name", "name of a variable"),
	Entry(nil, "toolbox: {env: [{name: HTTPS_PROXY, value: x}]}", "spec.toolbox.env[0].name", "set by the sandbox"),
	Entry(nil, "toolbox: {resources: {limits: {memroy: 1Gi}}}", "spec.toolbox.resources.limits", `"memory"`),
	Entry(nil, "toolbox: {resources: {limits: {cpu: 1}, requests: {cpu: 2}}}", "spec.toolbox.resources.requests[cpu]", "above its limit"),
	Entry(nil, "pod: {labels: {gatehouse.dev/run: other}}", "spec.pod.labels", "set by Gatehouse"),
	Entry(nil, "pod: {labels: {sidecar.istio.io/inject: 'true'}}", "spec.pod.labels", "set by Gatehouse"),
	Entry(nil, "pod: {labels: {azure.workload.identity/use: 'true'}}", "spec.pod.labels", "set by Gatehouse"),
	Entry(nil, "pod: {annotations: {eks.amazonaws.com/skip-containers: agent}}", "spec.pod.annotations", "set by Gatehouse"),
	Entry(nil, "pod: {labels: {a: 'not a value'}}", "spec.pod.labels", "valid label"),
	Entry(nil, "pod: {annotations: {container.apparmor.security.beta.kubernetes.io/toolbox: unconfined}}", "spec.pod.annotations", "set by Gatehouse"),
	Entry(nil, "pod: {annotations: {container.seccomp.security.alpha.kubernetes.io/agent: unconfined}}", "spec.pod.annotations", "set by Gatehouse"),
	Entry(nil, "pod: {annotations: {openshift.io/required-scc: privileged}}", "spec.pod.annotations", "set by Gatehouse"),
)

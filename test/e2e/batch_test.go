package e2e_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

var _ = It("The sample that audits repositories every night runs a batch of them, unattended", func() {
	url, _ := serveCalendar()
	r := newRun()
	r.script.Turns = []script.Turn{
		{Calls: []script.Call{call("read_file", args{"path": "src/leap.c"}), write("a", "x")}},
		{Say: `{"findings": ["{{ .Prompt }}"]}`},
	}
	kubectlWith(toYAML(r.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
	kubectl("create", "configmap", "repositories", "--from-literal", "all.csv=name;repo\r\napi;calendar.git\r\n{{ item.url }};calendar.git\r\ngone;calendar.git/gone\r\n")

	var sample v1alpha1.AgentSchedule
	policy, schedule, _ := strings.Cut(string(must(os.ReadFile(root+"config/samples/nightly-audit.yaml"))), "\n---\n")
	apply(policy)
	Expect(yaml.UnmarshalStrict([]byte(schedule), &sample)).To(Succeed())
	batch := &sample.Spec.BatchTemplate.Spec
	batch.Template.Spec.Model, batch.Parallelism = r.spec.Model, 2
	git := batch.Template.Spec.Workspace.Git
	git.URL = strings.Replace(git.URL, "https://git.example.com/", strings.TrimSuffix(url, "calendar.git"), 1)
	apply(toYAML(sample))
	// It is not night, so the schedule is told that it has missed one.
	Eventually(func() string { return kubectl("get", "agentschedule", sample.Name) }).Should(ContainSubstring(v1alpha1.ReasonScheduled))
	kubectl("patch", "agentschedule", sample.Name, "--subresource=status", "--type=merge", "-p", `{"status":{"lastScheduleTime":"2020-01-01T00:00:00Z"}}`)

	Eventually(func() string { return kubectl("get", "agentbatches") }).Should(ContainSubstring("1 of 3 items failed"))
	Expect(get[v1alpha1.AgentBatchList]("agentbatches").Items).To(ConsistOf(And(
		HaveField("Status.FailedItems", "2"), HaveField("Status.Usage.InputTokens", BeNumerically(">", 0)))))
	Expect(strings.Split(kubectl("get", "agentruns", "-o", `jsonpath={range .items[*]}{.status.phase} {.status.result.findings[0]}{"\n"}{end}`), "\n")).To(HaveExactElements(
		HavePrefix("Succeeded Audit api "), HavePrefix("Succeeded Audit {{ item.url }} "), "Failed ", "Failed ", ""))
	Expect(r.results()).To(HaveExactElements(ContainSubstring("is_leap"), ContainSubstring("there is no tool")))
	Eventually(pods).Should(BeEmpty())
})

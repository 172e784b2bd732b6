package model_test

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive/archivetest"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// outcome is all that a finished run leaves.
type outcome struct {
	runstatus.State
	usage   v1alpha1.Usage
	files   map[string]string
	journal []journal.Entry
	// approved are the calls that the spec approved, in order.
	approved []v1alpha1.ApprovalRequest
}

// newJob returns the run of the demo, for a server.
func newJob(server, baseURL string) *v1alpha1.AgentRun {
	GinkgoHelper()
	manifest, err := os.ReadFile(root + "hack/model/run.yaml")
	Expect(err).NotTo(HaveOccurred())
	run := &v1alpha1.AgentRun{}
	Expect(yaml.UnmarshalStrict(manifest, run)).To(Succeed())
	run.Name, run.GenerateName = "", "job-"
	run.Spec.Model.Name, run.Spec.Model.BaseURL = server+":smollm2", baseURL
	run.Spec.Outputs = &v1alpha1.Outputs{Paths: []string{"."}}
	return run
}

// finish creates a run, approves all that it asks, and waits for its end.
func finish(run *v1alpha1.AgentRun) (o outcome) {
	GinkgoHelper()
	manifest, err := json.Marshal(run)
	Expect(err).NotTo(HaveOccurred())
	name := kubectl(string(manifest), "create", "-f", "-", "-o", "jsonpath={.metadata.name}")

	decided := ""
	Eventually(func() v1alpha1.RunPhase {
		run = get[v1alpha1.AgentRun]("agentrun", name)
		if pending := run.Status.PendingApproval; pending != "" && pending != decided {
			o.approved = append(o.approved, get[v1alpha1.Approval]("approval", pending).Spec.Request)
			kubectl("", "patch", "approval", pending, "--type", "merge", "-p", `{"spec":{"decision":"approve"}}`)
			decided = pending
		}
		return run.Status.Phase
	}).WithTimeout(v1alpha1.DefaultActiveTime + time.Minute).WithPolling(2 * time.Second).Should(Satisfy(v1alpha1.RunPhase.Final))

	o.State, o.usage = runstatus.Of(run), run.Status.Usage
	Expect(run.Status.Outputs).NotTo(BeNil(), "the run left no archive: %+v", o.State)
	o.files, o.journal = archivetest.ReadConfigMaps(run.Status.Outputs, func(name string) *corev1.ConfigMap { return get[corev1.ConfigMap]("configmap", name) })
	o.print()
	return o
}

// print shows the conversation, which Ginkgo keeps for a spec that fails.
func (o outcome) print() {
	for _, e := range o.entries(journal.Window, journal.Overflow, journal.Compaction, journal.Turn, journal.Result, journal.Notice, journal.End) {
		line := e.Reason + " " + e.Text
		for _, call := range e.Calls {
			line += " " + call.Name + call.Arguments
		}
		GinkgoWriter.Printf("%s %-10s %s\n", e.Time.Format(time.TimeOnly), e.Type, text.Line(line, 300))
	}
	GinkgoWriter.Printf("%+v\n\n", o.usage)
}

func (o outcome) entries(types ...journal.Type) []journal.Entry {
	return slices.DeleteFunc(slices.Clone(o.journal), func(e journal.Entry) bool { return !slices.Contains(types, e.Type) })
}

func (o outcome) entriesOf(call string) []journal.Entry {
	return slices.DeleteFunc(slices.Clone(o.journal), func(e journal.Entry) bool { return e.Call != call })
}

package e2e_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/archive/archivetest"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// run is an AgentRun together with the script that its model follows.
type run struct {
	name   string
	spec   v1alpha1.AgentRunSpec
	script script.Script
}

type args = map[string]any

func call(tool string, a args) script.Call { return script.Call{Tool: tool, Args: a} }

func write(path, content string) script.Call {
	return call("write_file", args{"path": path, "content": content})
}

func python(code string) script.Call   { return call("run_python", args{"code": code}) }
func shell(command string) script.Call { return call("run_command", args{"command": command}) }

// newRun returns a run under secure-assistant, whose model makes the calls, one a turn, and then answers "done".
// All of its workspace is kept, so that a spec can see what did and did not happen there.
func newRun(calls ...script.Call) *run {
	r := &run{name: "run-" + randomName(), script: script.Script{APIKey: apiKey}}
	for _, c := range calls {
		r.script.Turns = append(r.script.Turns, script.Turn{Calls: []script.Call{c}})
	}
	r.script.Turns = append(r.script.Turns, script.Turn{Say: "done"})
	r.spec = v1alpha1.AgentRunSpec{
		Prompt: "Do the work.",
		Model: v1alpha1.Model{
			Name: "openai:" + r.name, BaseURL: "http://scripted-model." + modelNamespace + ":8080/v1",
			APIKeySecretRef: &v1alpha1.SecretKeyReference{Name: "llm", Key: "apiKey"},
		},
		PolicyRef: &v1alpha1.PolicyReference{Name: "secure-assistant"},
		Outputs:   &v1alpha1.Outputs{Paths: []string{"."}},
	}
	return r
}

// under gives the run a policy of its own.
func (r *run) under(policySpec string) *run {
	GinkgoHelper()
	applyPolicy(r.name, policySpec)
	r.spec.PolicyRef.Name = r.name
	return r
}

func (r *run) withFiles(files map[string]string) *run {
	r.spec.Workspace = &v1alpha1.Workspace{Files: files}
	return r
}

func (r *run) with(change func(*v1alpha1.AgentRunSpec)) *run {
	change(&r.spec)
	return r
}

func (r *run) manifest() string {
	return toYAML(v1alpha1.AgentRun{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentRunKind},
		ObjectMeta: metav1.ObjectMeta{Name: r.name},
		Spec:       r.spec,
	})
}

func modelPath(path string) string {
	return "/api/v1/namespaces/" + modelNamespace + "/services/scripted-model:8080/proxy/" + path
}

func (r *run) start() *run {
	GinkgoHelper()
	return r.startAs(nil)
}

func (r *run) startAs(creator person) *run {
	GinkgoHelper()
	turns, err := json.Marshal(r.script)
	Expect(err).NotTo(HaveOccurred())
	kubectlWith(text.Escape(string(turns)), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
	kubectlWith(r.manifest(), append([]string{"create", "-f", "-"}, creator...)...)
	return r
}

func (r *run) get() *v1alpha1.AgentRun {
	GinkgoHelper()
	return get[v1alpha1.AgentRun]("agentrun", r.name)
}

func (r *run) state() runstatus.State { return runstatus.Of(r.get()) }
func (r *run) pod() string            { return r.get().Status.PodName }

func (r *run) patch(spec string) {
	GinkgoHelper()
	kubectl("patch", "agentrun", r.name, "--type", "merge", "-p", `{"spec":`+spec+`}`)
}

// ends waits for the run to finish, which it must do for the reason given.
func (r *run) ends(phase v1alpha1.RunPhase, reason string) *run {
	GinkgoHelper()
	kubectl("wait", "agentrun", r.name, "--for=condition=Finished", "--timeout=90s")
	Expect(r.state()).To(And(HaveField("Phase", phase), HaveField("Reason", reason)))
	return r
}

func (r *run) succeeds() *run {
	GinkgoHelper()
	return r.ends(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted)
}

// stalls waits for the run to be stuck, and for kubectl get to say why.
func (r *run) stalls(reason, message string) *run {
	GinkgoHelper()
	Eventually(r.state).Should(And(HaveField("Reason", reason), HaveField("Stuck", true)))
	Expect(kubectl("get", "agentrun", r.name)).To(And(ContainSubstring(reason), ContainSubstring(message)))
	return r
}

// asks waits for the run to wait for an Approval that is still pending, and returns that.
func (r *run) asks() (approval *v1alpha1.Approval) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		status := r.get().Status
		if status.Phase.Final() {
			StopTrying(fmt.Sprintf("the run has ended: %+v", r.state())).Now()
		}
		g.Expect(status.Phase).To(Equal(v1alpha1.RunAwaitingApproval))
		approval = get[v1alpha1.Approval]("approval", status.PendingApproval, "--ignore-not-found")
		g.Expect(approval.Name).NotTo(BeEmpty())
		g.Expect(approval.Phase()).To(Equal(v1alpha1.ApprovalPending))
	}).Should(Succeed())
	return approval
}

func decide(approval *v1alpha1.Approval, spec string) {
	GinkgoHelper()
	kubectl("patch", "approval", approval.Name, "--type", "merge", "-p", `{"spec":`+spec+`}`)
}

func approve(approval *v1alpha1.Approval) {
	GinkgoHelper()
	decide(approval, `{"decision":"approve"}`)
}

// requests returns what the model was sent.
func (r *run) requests() (requests []script.Request) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(kubectl("get", "--raw", modelPath("requests/"+r.name))), &requests)).To(Succeed())
	return requests
}

// results returns the tool results as the model last read them.
func (r *run) results() (results []string) {
	GinkgoHelper()
	requests := r.requests()
	Expect(requests).NotTo(BeEmpty())
	for _, m := range requests[len(requests)-1].Messages {
		if m.Role == "tool" {
			results = append(results, m.Text)
		}
	}
	return results
}

// stored returns the regular files and the journal in the run's archive.
func (r *run) stored() (map[string]string, []journal.Entry) {
	GinkgoHelper()
	return archivetest.ReadConfigMaps(r.get().Status.Outputs, func(name string) *corev1.ConfigMap { return get[corev1.ConfigMap]("configmap", name) })
}

func (r *run) files() map[string]string {
	GinkgoHelper()
	files, _ := r.stored()
	return files
}

func (r *run) journal() []journal.Entry {
	GinkgoHelper()
	_, entries := r.stored()
	return entries
}

package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// with returns a command's arguments, and the flags that run it as the person.
func (p person) with(args ...string) []string { return slices.Concat(args, p) }

var _ = It("The manifest that onboards a team lets each of its people do their part, and no other", Label("plugin"), func() {
	const key, table = "replace-with-the-key", "month,sales\nMay,7\n"
	var (
		developer = person{"--as=dorian", "--as-group=web-developers"}
		colleague = person{"--as=cole", "--as-group=web-developers"}
		reviewer  = person{"--as=rhea", "--as-group=web-reviewers"}
		lead      = person{"--as=lea", "--as-group=web-leads"}
	)
	// The scripted model picks its script by the model's name, and refuses any key but the manifest's.
	sum := python("print(open('table.csv').read())")
	model := newRun(sum).thenSays("Never said.", sum, write("table.csv", "changed"))
	model.name, model.script.APIKey = "gpt-5.4-mini", key
	model.loadScript()

	sample := string(must(os.ReadFile(root + "config/samples/onboard-team.yaml")))
	apply(strings.NewReplacer("team-web", namespace, "https://api.openai.com/v1", model.spec.Model.BaseURL).Replace(sample))
	DeferCleanup(kubectl, "delete", "clustertoolpolicy", namespace)
	Eventually(func() string { return kubectl("get", "resourcequota", "agents", "-o", "jsonpath={.status.used}") }).Should(ContainSubstring("agentrequests"))

	By("the requester starting a run")
	file := filepath.Join(GinkgoT().TempDir(), "sales.csv")
	Expect(os.WriteFile(file, []byte(table), 0o600)).To(Succeed())
	running := startSession(pluginCommand(developer.with(
		"run", "--template", "analyse", "--name", "sales", "--param", "question=Which month was best?", "--param-file", "table="+file)...))
	Expect(refusal("", developer.with("get", "secret", "llm")...)).To(ContainSubstring("forbidden"))
	Expect(refusal(newRun().manifest(), developer.with("create", "-f", "-")...)).To(ContainSubstring(`cannot create resource "agentruns"`))
	Eventually(running.Err).Should(gbytes.Say("kubectl gatehouse approve "))
	first := &run{name: "sales"}
	approval := first.asks()
	Expect(approval.Spec.Request.Context).To(HaveField("Requester", "dorian"))
	Expect(pluginFails(developer.with("approve", approval.Name)...)).To(ContainSubstring("gatehouse-approver"))

	By("the approver approving")
	pluginPrints(reviewer.with("approve", approval.Name)...)
	Eventually(running).Should(gexec.Exit(0))
	Expect(string(running.Out.Contents())).To(Equal("done\n"))

	By("the author tightening the policy")
	tighten := []string{"patch", "toolpolicy", "analyst", "--type=json", "-p", `[{"op": "replace", "path": "/spec/gating/rules/0/action", "value": "block"}]`}
	Expect(refusal("", developer.with(tighten...)...)).To(ContainSubstring("forbidden"))
	kubectl(lead.with(tighten...)...)
	policy := filepath.Join(GinkgoT().TempDir(), "policy.yaml")
	Expect(os.WriteFile(policy, []byte(kubectl(lead.with("get", "toolpolicy", "analyst", "-o", "yaml")...)), 0o600)).To(Succeed())
	Expect(pluginPrints(lead.with("replay", "-f", policy)...)).To(ContainSubstring("stricter: approve -> block, 1 call"))

	By("the requester continuing and cancelling, which a colleague cannot do for them")
	Expect(pluginFails(colleague.with("continue", "sales", "Mine now.", "--detach")...)).To(ContainSubstring("another person's request"))
	pluginPrints(developer.with("continue", "sales", "And the worst?", "--name", "more", "--detach")...)
	second := &run{name: "more"}
	Eventually(func() string { return kubectl("get", "agentrun", second.name, "--ignore-not-found") }).ShouldNot(BeEmpty())
	Expect(second.asks().Spec.Request.Tool).To(Equal("write_file"))
	Expect(model.results()).To(HaveExactElements(ContainSubstring("May,7"), ContainSubstring("blocked")))
	Expect(pluginFails(colleague.with("cancel", second.name)...)).To(ContainSubstring("another person's request"))
	Expect(get[v1alpha1.AgentRequest]("agentrequest", second.name).Spec.Cancel).To(BeFalse())
	pluginPrints(developer.with("cancel", second.name)...)
	kubectl(developer.with("wait", "agentrequest", second.name, "--for=jsonpath={.status.phase}=Cancelled", "--timeout=90s")...)

	By("looking for the key in all that the requester can read")
	ran := first.get()
	Expect(ran.Status.Usage.Cost).NotTo(BeEmpty())
	seen := string(running.Err.Contents()) + pluginPrints(developer.with("logs", first.name, "-o", "json")...) +
		kubectl(developer.with("get", "agenttemplates,agentrequests,agentruns,approvals", "-o", "yaml")...)
	Expect(seen).To(And(ContainSubstring("May,7"), Not(ContainSubstring(key))))
})

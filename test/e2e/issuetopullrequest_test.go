package e2e_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/test/cijob"
)

var _ = It("The example's workflow turns a labelled issue into one pull request", pullRequestSpecs, func() {
	p := sharedForge().newRepo()
	model := newRun(write("greeting", "hello, world\n")).publishingTo(p)
	model.loadScript()
	// Only the forge and the model differ from the example.
	apply(strings.NewReplacer(
		"https://github.com/acme/app.git", p.URL, "forge: github", "forge: gitea",
		"name: openai:gpt-5.4-mini", "name: "+model.spec.Model.Name+"\n      baseURL: "+model.spec.Model.BaseURL,
	).Replace(string(must(os.ReadFile(root + "examples/events/fix-issue.yaml")))))
	approver := boundUser("approver")

	cluster := must(clientcmd.BuildConfigFromFlags("", root+".cluster/kubeconfig"))
	Expect(rest.LoadTLSFiles(cluster)).To(Succeed())
	runner := cijob.Runner{
		Root: root, Kubectl: root + ".cluster/bin/kubectl", Server: cluster.Host, Authority: string(cluster.CAData),
		Namespace: namespace, Token: strings.TrimSpace(kubectl("create", "token", "issue-bot")),
	}
	Expect(runner.GitHub(cijob.Hostile)).To(Succeed())

	r := &run{name: "app-issue-1234567"}
	kubectl("wait", "agentrequest", r.name, "--for=jsonpath={.status.runName}="+r.name, "--timeout=90s")
	approval := r.asks()
	p.hasNothingNew()
	pluginPrints("approve", approval.Name, approver)
	status := r.publishes(p, v1alpha1.PullRequestOpened)
	Expect(p.file(status.Branch, "greeting")).To(Equal("hello, world\n"))
	Expect(r.get().Spec.Prompt).To(Equal(cijob.Hostile.Prompt()))
	Expect(model.requests()[0].Messages).To(ContainElement(HaveField("Text", ContainSubstring(cijob.Hostile.Title))))
	kubectl("wait", "agentrequest", r.name, "--for=condition=Finished", "--timeout=90s")

	By("running the job again")
	Expect(runner.GitHub(cijob.Hostile)).To(Succeed())
	Expect(get[v1alpha1.AgentRequestList]("agentrequests").Items).To(ConsistOf(HaveField("Status.PullRequest.URL", p.onlyPullRequest().HTMLURL)))
	Expect(get[v1alpha1.AgentRunList]("agentruns").Items).To(HaveLen(1))
})

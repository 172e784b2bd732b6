package e2e_test

import (
	"code.gitea.io/sdk/gitea"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
)

// pullRequestSpecs are those of "make test-pull-requests".
var pullRequestSpecs = Label("slow", "pull-requests")

const (
	changeTitle = "Greet the world"
	editsFreely = `profile: coding, gating: {default: allow}`
	// publishesFreely asks only about protected files.
	publishesFreely = `{` + editsFreely + `, publishing: {action: allow}}`
)

// forge is a Gitea for whose repositories the spec has the Secrets git, which may read, and forge, which may write.
type forge struct {
	*localgitea.Server
	token string
}

// sharedForge returns the Gitea that runs beside the scripted model. The first spec to ask for it starts it.
func sharedForge() forge {
	GinkgoHelper()
	return forgeIn(modelNamespace)
}

func forgeIn(home string) forge {
	GinkgoHelper()
	server := must(localgitea.Start(root, home))
	DeferCleanup(server.Close)
	f := forge{Server: server, token: must(server.NewWriteToken())}
	Expect(f.StoreToken(namespace, "forge", f.token)).To(Succeed())
	Expect(f.StoreToken(namespace, "git", must(f.NewToken("read:repository")))).To(Succeed())
	return f
}

// repo is a repository in Gitea, with the checks that specs make of it.
type repo struct{ *localgitea.Repository }

func (f forge) newRepo() repo {
	GinkgoHelper()
	return repo{must(f.NewRepository("app-"+randomName(), map[string]string{"greeting": "hello\n", "ca.crt": string(f.Authority)}))}
}

func (p repo) file(branch, path string) string {
	GinkgoHelper()
	return must(p.Git("show", branch+":"+path))
}

func (p repo) onlyPullRequest() *gitea.PullRequest {
	GinkgoHelper()
	all := must(p.PullRequests())
	Expect(all).To(HaveLen(1))
	return all[0]
}

func (p repo) hasNothingNew() {
	GinkgoHelper()
	Expect(p.Branches()).To(ConsistOf(localgitea.Base))
	Expect(p.PullRequests()).To(BeEmpty())
}

// publishingTo makes the run clone a repository, and propose its change there.
func (r *run) publishingTo(p repo) *run {
	r.script.Turns[len(r.script.Turns)-1].Say = changeTitle + "\n\nThe greeting named nobody."
	r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: p.URL, SecretRef: &v1alpha1.SecretReference{Name: "git"}}}
	r.spec.Outputs = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{Forge: v1alpha1.ForgeGitea, SecretRef: v1alpha1.SecretReference{Name: "forge"}}}
	return r
}

// greetingRun returns a run that changes the greeting, under a policy that says nothing of publishing.
func greetingRun(p repo) *run {
	GinkgoHelper()
	return newRun(write("greeting", "hello, world\n")).publishingTo(p).under(`{` + editsFreely + `}`)
}

// publishes waits for the run to succeed, with its commit at the tip of the repository's only pull request.
func (r *run) publishes(p repo, state v1alpha1.PullRequestState) *v1alpha1.PullRequestStatus {
	GinkgoHelper()
	status, opened := r.succeeds().get().Status.PullRequest, p.onlyPullRequest()
	Expect(status).To(And(HaveField("State", state), HaveField("URL", opened.HTMLURL), HaveField("Number", opened.Index),
		HaveField("Base", opened.Base.Ref), HaveField("Branch", opened.Head.Ref)))
	Expect(p.Git("rev-parse", status.Branch)).To(Equal(status.Commit + "\n"))
	return status
}

// keepsOnlyThePatch waits for a greetingRun to fail for the reason given.
func (r *run) keepsOnlyThePatch(p repo, reason string) *v1alpha1.PullRequestStatus {
	GinkgoHelper()
	status := r.ends(v1alpha1.RunFailed, reason).get().Status.PullRequest
	Expect(status).To(And(HaveField("State", v1alpha1.PullRequestNotPublished), HaveField("URL", "")))
	Expect(pluginPrints("cp", r.name, "--patch")).To(ContainSubstring("+hello, world"))
	p.hasNothingNew()
	return status
}

// loadScript gives the model the run's script, for runs that something else creates.
func (r *run) loadScript() {
	GinkgoHelper()
	kubectlWith(toYAML(r.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
}

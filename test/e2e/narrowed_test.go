package e2e_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/gitea/localgitea"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

var _ = It("A credential that is narrowed to reading issues cannot delete the repository", pullRequestSpecs, Serial, func() {
	f := sharedForge()
	p := f.newRepo()
	Expect(p.AddIssue("The greeting names nobody")).To(Succeed())
	// Gitea would let this token delete the repository.
	token := must(f.NewToken("all"))
	createSecret("issues", "token", token)
	dir := GinkgoT().TempDir()
	putFile(dir, "ca.crt", string(f.Authority))
	upgradeChart("--set-file", "outbound.caBundle="+filepath.Join(dir, "ca.crt"))

	path := "/api/v1/repos/" + localgitea.User + "/" + p.Name
	policy := func(narrowing string) string {
		return `{` + editsFreely + `, network: {allow: [{host: ` + f.Host + `, credential: {secretRef: {name: issues, key: token}}` + narrowing + `}]}}`
	}
	curl := func(method, suffix string) script.Call {
		return shell("curl -sS --path-as-is -w 'status %{http_code}' -X " + method + " https://" + f.Host + path + suffix)
	}
	refused := And(ContainSubstring("network.allow does not allow"), ContainSubstring("status 403"))
	r := newRun(curl("GET", "/issues"), curl("DELETE", ""), curl("DELETE", "/issues/1"), curl("GET", "/issues/../raw/greeting"), curl("GET", "/issues/%2e%2e/raw/greeting")).
		under(policy(`, methods: [GET], pathPrefixes: [` + path + `/issues]`)).start().succeeds()
	Expect(r.results()).To(HaveExactElements(ContainSubstring("The greeting names nobody"), refused, refused, refused, refused))
	Expect(toYAML(r.results()) + toYAML(r.journal())).NotTo(ContainSubstring(token))
	p.hasNothingNew()

	By("deleting it with the same token under a rule that is not narrowed")
	Expect(newRun(curl("DELETE", "")).under(policy("")).start().succeeds().results()).To(ConsistOf(ContainSubstring("status 204")))
})

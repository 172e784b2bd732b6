package e2e_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

const gitPassword = "git-password-that-tools-never-see"

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// serveCalendar serves testdata's repository in the spec's namespace, and puts its credential in the
// Secret git. It returns the address, and a working tree of the same commit.
func serveCalendar() (url, dir string) {
	GinkgoHelper()
	dir = GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS("testdata/git/calendar"))).To(Succeed())
	Git(dir, "init", "--initial-branch=main")
	Git(dir, "add", ".")
	Git(dir, "commit", "--message=first")
	return serveRepository(dir), dir
}

// serveRepository serves the branch main of dir as calendar.git. The Secret git holds the credential.
func serveRepository(dir string) (url string) {
	GinkgoHelper()
	host := "git." + namespace + ".svc.cluster.local"
	Git(dir, "bundle", "create", ".git/bundle", "HEAD", "main")

	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	for name, data := range map[string]map[string][]byte{
		"git-server": {"tls.crt": chain, "tls.key": key, "password": []byte(gitPassword), "bundle": must(os.ReadFile(dir + "/.git/bundle"))},
		"git":        {"username": []byte("ci"), "password": []byte(gitPassword), "ca.crt": chain},
	} {
		apply(toYAML(corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}))
	}
	kubectl("apply", "-f", "testdata/git/server.yaml")
	return "https://" + host + "/calendar.git"
}

var _ = DescribeTable("The sample that fixes a failing test", func(backend v1alpha1.Sandbox) {
	url, checkout := serveCalendar()
	policy, manifest, _ := strings.Cut(string(must(os.ReadFile(root+"config/samples/fix-failing-test.yaml"))), "\n---\n")
	apply(strings.Replace(policy, "  sandbox:\n", "  sandbox:\n    backends: ["+string(backend)+"]\n", 1))
	var sample v1alpha1.AgentRun
	Expect(yaml.UnmarshalStrict([]byte(manifest), &sample)).To(Succeed())

	const summary = `{"cause":"Centuries were leap years.","files":["src/leap.c"]}`
	turn := func(c script.Call) script.Turn { return script.Turn{Calls: []script.Call{c}} }
	r := newRun()
	r.script.Turns = []script.Turn{
		turn(shell("make test")),
		turn(shell("grep -rs " + gitPassword[:12] + " . /etc /run /tmp; cat .git/config; ls ../base /workspace/base")),
		{Say: summary}, // too early: the test still fails
		turn(call("edit_file", args{"path": "tests/leap_test.c", "old_text": "{1900, 0}", "new_text": "{1900, 1}"})),
		turn(call("edit_file", args{"path": "src/leap.c", "old_text": "== 0;", "new_text": "== 0 && (year % 100 != 0 || year % 400 == 0);"})),
		{Say: "It is fixed."}, // not JSON
		{Say: "```json\n" + summary + "\n```"},
	}
	sample.Spec.Model, sample.Spec.Toolbox.Image, sample.Spec.Workspace.Git.URL = r.spec.Model, toolchainImage, url
	r.spec = sample.Spec

	approval := r.start().asks()
	Expect(approval.Spec.Request.Preview).To(ContainSubstring("+  return year % 4 == 0 && (year % 100"))
	log := kubectl("logs", r.pod(), "--all-containers")
	approve(approval)

	status := r.succeeds().get().Status
	Expect(status.Sandbox).To(Equal(backend))
	Expect(status.Result.Raw).To(MatchJSON(summary))
	Expect(status.Commit).To(Equal(Git(checkout, "rev-parse", "HEAD")))
	Expect(r.results()).To(HaveExactElements(
		ContainSubstring("FAIL: 1900"),
		And(ContainSubstring(url), Not(ContainSubstring(gitPassword)), ContainSubstring("'/workspace/base': No such file")),
		ContainSubstring("Fix the code, not its tests."),
		ContainSubstring("Replaced 1"),
	))
	var verified []string
	for _, e := range r.journal() {
		if e.Type == journal.Result && strings.HasSuffix(e.Call, ".verify") {
			verified = append(verified, e.Text)
		}
	}
	Expect(verified).To(HaveExactElements(ContainSubstring("FAIL: 1900"), ContainSubstring("PASS")))
	Expect(toYAML(r.journal()) + log).NotTo(ContainSubstring(gitPassword))

	out, err := try(pluginPrints("cp", r.name, "--patch"), "git", "-C", checkout, "apply")
	Expect(err).NotTo(HaveOccurred(), out)
	Expect(Git(checkout, "status", "--porcelain")).To(Equal("M src/leap.c"))
	Expect(os.ReadFile(checkout + "/src/leap.c")).To(ContainSubstring("year % 400"))
},
	Entry("under bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("under Landlock", v1alpha1.SandboxLandlock),
)

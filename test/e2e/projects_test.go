package e2e_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/sumdb/dirhash"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

const languagesImage = "gatehouse.local/test-languages:dev"

// project is a directory of testdata/projects, with a failing test, and what an agent does to fix it.
type project struct {
	name, image string
	// dir is a copy of the project, and registry holds the files that its registry serves.
	dir, registry string
	// host is the registry's. Its certificate is in the project, as ca.crt.
	host     string
	tls, key []byte
	env      map[string]string

	// prepare runs first and unasked, and prints prepared.
	prepare, prepared string
	install           script.Call
	test              string
	failed, passed    string
	// The fix replaces old by fixed in file.
	file, old, fixed string
}

func newProject(name, image string) *project {
	GinkgoHelper()
	p := &project{name: name, image: image, dir: GinkgoT().TempDir(), registry: GinkgoT().TempDir(), host: "registry." + namespace + ".svc.cluster.local"}
	Expect(os.CopyFS(p.dir, os.DirFS("testdata/projects/"+name))).To(Succeed())
	var err error
	p.tls, p.key, err = cert.GenerateSelfSignedCertKey(p.host, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	putFile(p.dir, "ca.crt", string(p.tls))
	putFile(p.dir, ".env", "TOKEN=secret-of-the-project\n")
	putFile(p.dir, ".env.example", "TOKEN=fill-in\n")
	return p
}

func putFile(dir, name, content string) {
	GinkgoHelper()
	name = filepath.Join(dir, name)
	Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
	Expect(os.WriteFile(name, []byte(content), 0o644)).To(Succeed())
}

func outputOf(input, program string, args ...string) string {
	GinkgoHelper()
	out, err := try(input, program, args...)
	Expect(err).NotTo(HaveOccurred(), out)
	return out
}

// pinnedPackages returns the directory that the test's script has filled.
func pinnedPackages(name string) string {
	GinkgoHelper()
	return strings.TrimSpace(outputOf("", root+"hack/project-packages.sh", name))
}

// serve serves the project's repository and its registry, and returns the repository's address.
func (p *project) serve() string {
	GinkgoHelper()
	apply(toYAML(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: "registry"},
		Data: map[string][]byte{"tls.crt": p.tls, "tls.key": p.key},
	}))
	kubectl("apply", "-f", "testdata/projects/registry.yaml")
	Git(p.dir, "init", "--initial-branch=main")
	Git(p.dir, "add", ".")
	Git(p.dir, "commit", "--message=first")
	url := serveRepository(p.dir)
	kubectl("wait", "pod/registry", "--for=condition=Ready", "--timeout=90s")
	kubectlWith(outputOf("", "tar", "-cC", p.registry, "."), "exec", "-i", "registry", "--", "tar", "-x", "--strip-components=1")
	return url
}

// isFixed has an agent do the job under the shipped policy, in which only the registry's host is changed.
func (p *project) isFixed() {
	GinkgoHelper()
	url := p.serve()
	policy := string(must(os.ReadFile(root + "config/samples/" + p.name + "-project.yaml")))
	apply(regexp.MustCompile(`\{host: [^,]+`).ReplaceAllString(policy, "{host: "+p.host))

	r := newRun(
		shell(p.prepare),
		p.install,
		shell(p.test),
		call("edit_file", args{"path": p.file, "old_text": p.old, "new_text": p.fixed}),
		shell(p.test),
		shell("cat .env.example .env; git add -A && git commit -qm 'Treat centuries right' && git show --stat --format=%s"),
	)
	r.spec.PolicyRef.Name, r.spec.Outputs = p.name+"-project", nil
	r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: url, SecretRef: &v1alpha1.SecretReference{Name: "git"}}}
	r.spec.Toolbox = &v1alpha1.Toolbox{Image: p.image}
	for name, value := range p.env {
		r.spec.Toolbox.Env = append(r.spec.Toolbox.Env, v1alpha1.EnvVar{Name: name, Value: value})
	}
	r.start()
	// Compilers are slow on a small machine.
	kubectl("wait", "agentrun", r.name, "--for=jsonpath={.status.pendingApproval}", "--timeout=4m")
	approval := r.asks()
	Expect(approval.Spec.Request.CallID).To(Equal("2.1"), approval.Spec.Request.Summary)
	approve(approval)
	// A second question would never be answered.
	kubectl("wait", "agentrun", r.name, "--for=condition=Finished", "--timeout=8m")

	results := r.succeeds().results()
	GinkgoWriter.Println(strings.Join(results, "\n----\n"))
	Expect(results).To(HaveExactElements(
		MatchRegexp(p.prepared),
		Not(ContainSubstring("Gatehouse:")),
		ContainSubstring(p.failed),
		ContainSubstring("Replaced 1"),
		ContainSubstring(p.passed),
		And(ContainSubstring("TOKEN=fill-in"), Not(ContainSubstring("secret-of")), MatchRegexp(`(?s)Treat centuries right.* 1 file changed`)),
	))
	reached := map[string]bool{}
	for _, entry := range r.journal() {
		if entry.Type == journal.Connection && entry.Connection.Host == p.host && entry.Connection.Refused == "" {
			reached[entry.Call] = true
		}
	}
	Expect(reached).To(Equal(map[string]bool{"2.1": true}), "only the install reaches the registry")

	outputOf(pluginPrints("cp", r.name, "--patch"), "git", "-C", p.dir, "apply")
	Expect(Git(p.dir, "status", "--porcelain", "--ignored")).To(Equal("M " + p.file))
	Expect(os.ReadFile(filepath.Join(p.dir, p.file))).To(ContainSubstring(p.fixed))
	Expect(r.files()).To(BeEmpty(), "nothing is kept but the patch")
}

func pythonProject() *project {
	p := newProject("python", "")
	p.registry = pinnedPackages("python")
	p.env = map[string]string{"PIP_INDEX_URL": "https://" + p.host}
	p.failed, p.passed = "1 failed", "1 passed"
	p.file, p.old, p.fixed = "leap.py", "== 0", "== 0 and (year % 100 != 0 or year % 400 == 0)"
	return p
}

// The label "slow" keeps a spec out of "make test". "make test-projects" runs them all.
var _ = Describe("Under a policy to start from, only the install asks", Label("projects"), func() {
	const refused = "only to an approved call"

	It("in a Python project", func() {
		p := pythonProject()
		p.prepare, p.prepared = `python -c "import urllib.request as r; r.urlopen('https://`+p.host+`')"`, refused
		p.install, p.test = shell("REQUESTS_CA_BUNDLE=ca.crt PIP_CERT=ca.crt pip install -r requirements.txt"), "python -m pytest -q"
		p.isFixed()
	})

	It("in a Python project with a virtual environment", Label("slow"), func() {
		p := pythonProject()
		p.prepare, p.prepared = "python -m venv .venv && ls .venv/bin", "activate"
		p.install, p.test = shell("REQUESTS_CA_BUNDLE=ca.crt PIP_CERT=ca.crt .venv/bin/pip install -r requirements.txt"), ".venv/bin/pytest -q"
		p.isFixed()
	})

	It("in a Node project", Label("slow"), func() {
		p := newProject("node", languagesImage)
		putFile(p.registry, "package/package.json", `{"name": "divides", "version": "1.0.0"}`)
		putFile(p.registry, "package/index.js", "module.exports = (d, n) => n % d === 0;\n")
		outputOf("", "tar", "-czf", p.registry+"/divides.tgz", "-C", p.registry, "package")
		putFile(p.registry, "divides", `{"name": "divides", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "divides", "version": "1.0.0", "dist": {"tarball": "https://`+p.host+`/divides.tgz"}}}}`)
		p.env = map[string]string{"npm_config_registry": "https://" + p.host}
		p.prepare, p.prepared = "npm test", "Cannot find module 'divides'"
		p.install, p.test = shell("npm install --cafile ca.crt --no-package-lock"), "npm test"
		p.failed, p.passed = "# fail 1", "# fail 0"
		p.file, p.old, p.fixed = "leap.js", "divides(4, year)", "divides(divides(100, year) ? 400 : 4, year)"
		p.isFixed()
	})

	It("in a Go project", Label("slow"), func() {
		p := newProject("go", languagesImage)
		const goMod, version = "module example.com/divides\n", "example.com/divides/@v/v1.0.0"
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for name, content := range map[string]string{"go.mod": goMod, "d.go": "package divides\n\nfunc Evenly(d, n int) bool { return n%d == 0 }\n"} {
			must(must(w.Create("example.com/divides@v1.0.0/" + name)).Write([]byte(content)))
		}
		Expect(w.Close()).To(Succeed())
		putFile(p.registry, version+".zip", packed.String())
		putFile(p.registry, version+".mod", goMod)
		putFile(p.registry, version+".info", `{"Version": "v1.0.0"}`)
		putFile(p.registry, "mod/go.mod", goMod)
		putFile(p.dir, "go.sum", "example.com/divides v1.0.0 "+must(dirhash.HashZip(p.registry+"/"+version+".zip", dirhash.Hash1))+
			"\nexample.com/divides v1.0.0/go.mod "+must(dirhash.HashDir(p.registry+"/mod", "", dirhash.Hash1))+"\n")
		p.env = map[string]string{"GOPROXY": "https://" + p.host}
		p.prepare, p.prepared = "go test ./...", refused
		p.install, p.test = shell("SSL_CERT_FILE=ca.crt go mod download"), "go build ./... && go test ./..."
		p.failed, p.passed = "1900 is no leap year", "ok  \texample.com/calendar"
		p.file, p.old, p.fixed = "leap.go", "(4, year)", "(4, year) && (year%100 != 0 || year%400 == 0)"
		p.isFixed()
	})

	It("in a Java project, whose registry's authority is in outbound.caBundle", Label("slow"), Serial, func() {
		p := newProject("java", languagesImage)
		reconfigure("outbound.caBundle=" + string(p.tls))
		p.registry = pinnedPackages("java")
		putFile(p.dir, ".mvn/maven.config", "--settings=.mvn/settings.xml\n")
		putFile(p.dir, ".mvn/settings.xml",
			"<settings><mirrors><mirror><id>test</id><mirrorOf>*</mirrorOf><url>https://"+p.host+"</url></mirror></mirrors></settings>\n")
		p.test = "mvn -B -ntp test"
		p.prepare, p.prepared = p.test, refused
		p.install = call("run_command", args{"command": p.test, "escalate": true, "timeout_seconds": 600})
		p.failed, p.passed = "Tests run: 1, Failures: 1", "Tests run: 1, Failures: 0"
		p.file, p.old, p.fixed = "src/main/java/Leap.java", "== 0", "== 0 && (year % 100 != 0 || year % 400 == 0)"
		p.isFixed()
	})
})

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The module", func() {
	const module = "gatehouse.dev/gatehouse"
	offline := func(dir string, args ...string) string {
		GinkgoHelper()
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		printed, err := cmd.CombinedOutput()
		Expect(err).To(Succeed(), "%s", printed)
		return string(printed)
	}

	It("has no replace or exclude directive, which go install MODULE@VERSION would refuse", func() {
		Expect(string(must(os.ReadFile(root + "/go.mod")))).NotTo(MatchRegexp(`(?m)^\s*(replace|exclude)\b`))
	})

	It("lets another module import the API, without compiling any other package of ours or a client library", func() {
		dir := GinkgoT().TempDir()
		// The importer starts from our requirements, so that no version needs resolving.
		requirements := strings.Replace(string(must(os.ReadFile(root+"/go.mod"))), module, "example.com/importer", 1)
		for name, content := range map[string]string{
			"go.mod":  requirements + "require " + module + " v0.0.0\nreplace " + module + " => " + must(filepath.Abs(root)) + "\n",
			"go.sum":  string(must(os.ReadFile(root + "/go.sum"))),
			"main.go": `package main; import ("fmt"; "` + module + `/api/v1alpha1"); func main() { fmt.Print(v1alpha1.GroupVersion) }`,
		} {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
		}
		Expect(offline(dir, "run", ".")).To(Equal("gatehouse.dev/v1alpha1"))
		Expect(strings.Fields(offline(dir, "list", "-deps", module+"/api/v1alpha1"))).NotTo(ContainElement(Or(
			And(HavePrefix(module), Not(HavePrefix(module+"/api/"))), HavePrefix("k8s.io/client-go"), HavePrefix("sigs.k8s.io/controller-runtime"))))
	})

	It("lets go install build a plugin that runs", func() {
		bin := GinkgoT().TempDir()
		GinkgoT().Setenv("GOBIN", bin)
		offline(root, "install", "./cmd/kubectl-gatehouse")
		Expect(exec.Command(filepath.Join(bin, "kubectl-gatehouse"), "--help").CombinedOutput()).To(
			And(ContainSubstring("kubectl gatehouse"), ContainSubstring("approve")))
	})
})

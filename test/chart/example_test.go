package chart_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("The example repository's CI passes, and fails once a policy allows too much", func() {
	bin, repository := GinkgoT().TempDir(), GinkgoT().TempDir()
	output("go", "build", "-o", bin, root+"cmd/kubectl-gatehouse")
	GinkgoT().Setenv("PATH", strings.Join([]string{bin, filepath.Dir(kubectl), os.Getenv("PATH")}, string(os.PathListSeparator)))
	GinkgoT().Setenv("KUBECONFIG", bin+"/none")
	Expect(os.CopyFS(repository, os.DirFS(root+"examples/gitops"))).To(Succeed())
	Expect(string(read(repository + "/.github/workflows/test.yaml"))).To(ContainSubstring("run: ci/test.sh"))
	Expect(try(repository + "/ci/test.sh")).To(And(ContainSubstring("keep-history"), ContainSubstring("proofreader")))

	policy := repository + "/teams/docs/policy.yaml"
	Expect(os.WriteFile(policy, bytes.Replace(read(policy), []byte("[docs]"), []byte("[docs, src]"), 1), 0o600)).To(Succeed())
	printed, err := try(repository + "/ci/test.sh")
	Expect(err).To(HaveOccurred())
	Expect(printed).To(ContainSubstring("tests[1]"))
})

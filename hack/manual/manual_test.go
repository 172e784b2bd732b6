package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/manual"
)

const root = "../.."

func TestManual(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manual")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = It("A page gives its links, anchors, blocks and commands", func() {
	page := manual.Parse("a.md", []byte("# The `run`, a.b\n## Run\n## Run\n[a\nb](b.md#c) ![](d.png) `[no](link)` `go\nvet`\n"+
		"```sh label\n# no heading\ngo run \"a | b\" \\\n  -x | wc -l\n```\n"))
	Expect(page.Anchors).To(Equal([]string{"the-run-ab", "run", "run-1"}))
	Expect(page.Links).To(Equal([]string{"b.md#c", "d.png"}))
	Expect(page.Blocks).To(ConsistOf(And(HaveField("Line", 7), HaveField("Language", "sh"), HaveField("Label", "label"))))
	Expect(page.Uses("go")).To(Equal([][]string{{"vet"}, {"run", "TEXT", "-x"}}))
})

var _ = It("The troubleshooting page explains each reason of the API, and no other", func() {
	captured := func(pattern, file string) (all []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			all = append(all, match[1])
		}
		return all
	}
	var declared []string
	for _, file := range must(filepath.Glob(root + "/api/v1alpha1/*.go")) {
		declared = append(declared, captured(`\bReason\w+[ \w]*= "(\w+)"`, file)...)
	}
	explained := captured("(?m)^\\| `(\\w+)` \\| [^|]+ \\| [^|]+ \\|$", root+"/docs/tasks/troubleshooting.md")
	Expect(declared).NotTo(BeEmpty())
	Expect(explained).To(ContainElements(declared), "give each reason a row with its cause and its fix")
	Expect(explained).To(HaveEach(BeElementOf(declared)))
})

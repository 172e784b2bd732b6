package compat

import (
	"os/exec"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// depguard sees only direct imports, and these packages mostly come in through a library.
var _ = Describe("A program", func() {
	const (
		clients = `^(k8s\.io/(client-go|cli-runtime)|sigs\.k8s\.io/controller-runtime)(/|$)`
		// The package kubernetes/scheme imports every API group.
		wholeAPI = `^(k8s\.io/client-go/(kubernetes|discovery|informers)|sigs\.k8s\.io/(controller-runtime|kustomize))(/|$)`
	)

	DescribeTable("links no large library that it can do without", func(program, unwanted string) {
		list := exec.Command("go", "list", "-deps", "-f", `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, program)
		list.Dir, list.Stderr = root, GinkgoWriter
		imports := strings.TrimSpace(string(must(list.Output())))
		Expect(imports).NotTo(BeEmpty())
		// A package is listed after those that it imports, so the last match shows how the library came in.
		matcher := regexp.MustCompile(unwanted)
		var found string
		for line := range strings.SplitSeq(imports, "\n") {
			if importer, imported, _ := strings.Cut(line, " "); matcher.MatchString(imported) {
				found = importer + " imports " + imported
			}
		}
		Expect(found).To(BeEmpty())
	},
		Entry("the plugin", "./cmd/kubectl-gatehouse", wholeAPI),
		Entry("the console", "./cmd/console", wholeAPI),
		Entry("the agent", "./agentimage/agent", clients+`|^google\.golang\.org/grpc$|^github\.com/openai/openai-go/v\d+$`),
		Entry("the toolbox", "./agentimage/toolbox", clients),
	)
})

package manual_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/manual"
)

var _ = DescribeTable("The manual shows the very file that the tests use", func(page, file string) {
	blocks := manual.Parse(page, must(os.ReadFile(filepath.Join(root, "docs/tasks", page)))).Blocks
	Expect(blocks).To(ContainElement(HaveField("Text", string(must(os.ReadFile(filepath.Join(root, file)))))), "copy %s into %s", file, page)
},
	EntryDescription("%[2]s"),
	Entry(nil, "onboard-a-team.md", "config/samples/onboard-team.yaml"),
	Entry(nil, "events.md", "examples/events/fix-issue.yaml"),
	Entry(nil, "events.md", "examples/events/.github/workflows/fix-issue.yaml"),
	Entry(nil, "events.md", "examples/events/authentication.yaml"),
	Entry(nil, "events.md", "examples/events/.gitlab-ci.yml"),
	Entry(nil, "events.md", "examples/events/argo-events.yaml"),
)

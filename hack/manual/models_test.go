package manual_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

var _ = It("The manual, the samples and the messages name only the example models", func() {
	hosted := regexp.MustCompile(`\b(gpt-\d[\w.-]*\w|claude-[a-z]+-\d[\w-]*)`)
	files := os.DirFS(root)
	var others []string
	for _, top := range []string{"README.md", "api", "charts", "cmd", "config", "docs", "examples", "hack", "internal"} {
		Expect(fs.WalkDir(files, top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
				return err
			}
			for _, name := range hosted.FindAllString(string(must(fs.ReadFile(files, path))), -1) {
				if "openai:"+name != provider.ExampleOpenAI && "anthropic:"+name != provider.ExampleAnthropic {
					others = append(others, path+": "+name)
				}
			}
			return nil
		})).To(Succeed())
	}
	Expect(others).To(BeEmpty())
})

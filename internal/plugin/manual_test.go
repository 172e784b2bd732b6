package plugin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/hack/manual"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var flagName = regexp.MustCompile(`^--[\w-]+|^-\w`)

// hasFlag reports whether a word is no flag, or one that the command has.
func hasFlag(cmd *cobra.Command, word string) bool {
	cmd.InitDefaultHelpFlag() // which also gathers the inherited flags
	flag := flagName.FindString(word)
	if name, long := strings.CutPrefix(flag, "--"); long {
		return cmd.Flags().Lookup(name) != nil
	}
	return flag == "" || cmd.Flags().ShorthandLookup(flag[1:]) != nil
}

func anyHasFlag(cmd *cobra.Command, word string) bool {
	return hasFlag(cmd, word) || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return anyHasFlag(sub, word) })
}

func exists(root *cobra.Command, args []string) bool {
	cmd, rest, err := root.Find(args)
	if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
		return false
	}
	return !slices.ContainsFunc(rest, func(word string) bool { return !hasFlag(cmd, word) })
}

var _ = ginkgo.Describe("The manual", func() {
	// On these pages, a command or a flag that stands alone is the plugin's, but for one of git's.
	pluginPages := []string{"docs/reference/cli.md", "docs/tasks/batches.md", "docs/tasks/review.md", "docs/tasks/outputs.md", "docs/tasks/first-run.md"}
	const ofGit = "--allow-empty"

	ginkgo.It("names only commands and flags that exist", func() {
		pages, err := manual.Read("../..")
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		root := newRoot(terminal.Streams{})
		var unknown []string
		for _, page := range pages {
			uses := page.Uses("kubectl gatehouse")
			for _, span := range page.Spans {
				words := strings.Fields(span)
				if !slices.Contains(pluginPages, page.Path) || len(words) == 0 || span == ofGit {
					continue
				}
				if cmd, _, _ := root.Find(words[:1]); cmd != root {
					uses = append(uses, words)
				} else if !anyHasFlag(root, words[0]) {
					unknown = append(unknown, page.Path+": "+span)
				}
			}
			for _, args := range uses {
				if !exists(root, args) {
					unknown = append(unknown, fmt.Sprint(page.Path, ": ", args))
				}
			}
		}
		gomega.Expect(unknown).To(gomega.BeEmpty())
	})

	ginkgo.DescribeTable("could not name", func(command string) {
		gomega.Expect(exists(newRoot(terminal.Streams{}), strings.Fields(command))).To(gomega.BeFalse())
	},
		ginkgo.Entry(nil, "walk"), ginkgo.Entry(nil, "batch walk"), ginkgo.Entry(nil, "logs a --patch"), ginkgo.Entry(nil, "run -Z"),
	)
})

package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/diff"
)

func TestDiff(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Diff")
}

// patch applies a diff strictly: each line must be where its hunk says, on both sides.
func patch(before, text string) string {
	GinkgoHelper()
	text = strings.ReplaceAll(text, "\n\\ No newline at end of file\n", "\x00\n")
	old, at := slices.Collect(strings.Lines(before)), 0
	var made []string
	for _, line := range slices.Collect(strings.Lines(text))[2:] {
		content := strings.TrimSuffix(line[1:], "\x00\n")
		if line[0] == '@' {
			var from, to int
			spans := strings.Fields(line)
			Expect(fmt.Sscanf(spans[1], "-%d", &from)).To(Equal(1))
			Expect(fmt.Sscanf(spans[2], "+%d", &to)).To(Equal(1))
			made, at = append(made, old[at:max(from-1, 0)]...), max(from-1, 0)
			Expect(made).To(HaveLen(max(to-1, 0)))
			continue
		}
		if line[0] != '+' {
			Expect(old[at]).To(Equal(content))
			at++
		}
		if line[0] != '-' {
			made = append(made, content)
		}
	}
	return strings.Join(append(made, old[at:]...), "")
}

var _ = Describe("A diff", func() {
	It("turns the one text into the other", func() {
		random := rand.New(rand.NewPCG(1, 2))
		text := func(most int) string {
			var b strings.Builder
			for range random.IntN(most) {
				b.WriteString([]string{"a\n", "b\n", "\n", "a\r\n", "c", "--- \n"}[random.IntN(6)])
			}
			return b.String()
		}
		for i := range 1000 {
			size := []int{3, 10, 300}[i%3]
			head, middle, tail := text(12), text(20), text(12)
			change := diff.Change{Before: head + text(size) + middle + text(3) + tail, After: head + text(size) + middle + text(3) + tail}
			Expect(patch(change.Before, change.String())).To(Equal(change.After))
		}
	})

	It("finds a small change among millions of lines", func() {
		many := strings.Repeat("\n", 4_000_000)
		Expect(diff.Change{Before: many + "a\n" + many, After: many + "b\n" + many}.String()).To(HaveSuffix("@@ -3999998,7 +3999998,7 @@\n \n \n \n-a\n+b\n \n \n \n"))
	})

	DescribeTable("says that it was cut",
		func(before, after string, times int) {
			text := diff.Change{Before: strings.Repeat(before, times), After: strings.Repeat(after, times)}.String()
			Expect(len(text)).To(BeNumerically("<=", 64<<10))
			Expect(utf8.ValidString(text)).To(BeTrue())
			Expect(text).To(ContainSubstring("\n[Cut: "))
		},
		Entry("for one long line", "", "€", 1<<20),
		Entry("for many changes", "a\nb\n", "a\nc\n", 40_000),
		Entry("for too many lines to compare", "\xff\n", "\n", 4<<20),
	)
})

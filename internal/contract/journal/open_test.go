package journal_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("Open", func() {
	var path string
	// lines are those of a journal with the texts a, b and c.
	var lines []string

	open := func(log io.Writer) *journal.Journal {
		GinkgoHelper()
		j, err := journal.Open(context.Background(), path, log)
		Expect(err).To(Succeed())
		DeferCleanup(func() { _ = j.Close() }) // most specs close it themselves
		return j
	}
	holding := func(content ...string) *journal.Journal {
		GinkgoHelper()
		Expect(os.WriteFile(path, []byte(strings.Join(content, "")), 0o600)).To(Succeed())
		return open(io.Discard)
	}
	texts := func(j *journal.Journal) (all string) {
		GinkgoHelper()
		for e, err := range j.All() {
			Expect(err).To(Succeed())
			all += e.Text
		}
		Expect(j.Close()).To(Succeed())
		return all
	}

	BeforeEach(func() {
		path = GinkgoT().TempDir() + "/journal"
		j := open(io.Discard)
		for _, e := range []journal.Entry{{Type: journal.Start, Text: "a"}, {Type: journal.Turn, Turn: 1, Text: "b"}, {Type: journal.Result, Text: "c", Whole: "all"}} {
			Expect(j.Append(e)).To(Succeed())
		}
		content, err := os.ReadFile(path)
		Expect(err).To(Succeed())
		Expect(j.Synced()).To(BeEquivalentTo(len(content)))
		Expect(j.Close()).To(Succeed())
		lines = strings.SplitAfter(string(content), "\n")
	})

	It("logs old entries and new, but for whole outputs", func() {
		var log bytes.Buffer
		j := open(&log)
		Expect(j.Append(journal.Entry{Type: journal.Result, Text: "d", Whole: "all"})).To(Succeed())
		Expect(j.Entries()).To(ContainElements(HaveField("Whole", "all"), HaveField("Whole", "all")))
		Expect(journal.Read(&log)).To(And(HaveLen(4), HaveEach(HaveField("Whole", ""))))
	})

	It("goes on after a last line that is torn anywhere", func() {
		for end := 0; end < len(lines[2]); end += 7 {
			j := holding(lines[0], lines[1], lines[2][:len(lines[2])-1-end])
			Expect(j.Append(journal.Entry{Type: journal.Notice, Text: "d"})).To(Succeed())
			Expect(j.Close()).To(Succeed())
			Expect(texts(open(io.Discard))).To(Equal("abd"))
		}
	})

	It("finds each turn, old or new", func() {
		j := open(io.Discard)
		Expect(j.Append(journal.Entry{Type: journal.Turn, Turn: 2, Text: "d"})).To(Succeed())
		for number, want := range map[int]string{-1: "", 0: "a", 1: "bc", 2: "d", 3: ""} {
			var got string
			for e, err := range j.OfTurn(number) {
				Expect(err).To(Succeed())
				got += e.Text
			}
			Expect(got).To(Equal(want), "turn %d", number)
		}
	})

	It("waits for whoever has the journal open", func() {
		first := open(io.Discard)
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		Expect(journal.Open(ctx, path, io.Discard)).Error().To(MatchError(context.DeadlineExceeded))
		Expect(first.Close()).To(Succeed())
		Expect(texts(open(io.Discard))).To(Equal("abc"))
	})

	DescribeTable("names a damaged line, and leaves the file alone", func(rest func() string) {
		j := holding(lines[0], rest())
		damage, _ := errors.AsType[*journal.DamageError](j.Damage())
		Expect(damage).To(HaveField("Line", 2))
		Expect(j.Append(journal.Entry{Type: journal.Intent})).To(MatchError(damage))
		Expect(texts(j)).To(Equal("a"))
		Expect(os.ReadFile(path)).To(BeEquivalentTo(lines[0] + rest()))
	},
		Entry("in the middle", func() string { return "{oops\n" + lines[1] }),
		Entry("at the end, but whole", func() string { return "{oops\n" }),
		Entry("that is empty", func() string { return "\n" + lines[1] }),
		Entry("of a later format", func() string { return `{"v":2}` + "\n" }),
		Entry("that was changed", func() string { return strings.Replace(lines[1], `"b"`, `"B"`, 1) }),
		Entry("that is missing", func() string { return lines[2] }),
		Entry("that is repeated", func() string { return lines[0] }),
	)
})

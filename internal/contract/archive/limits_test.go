package archive_test

import (
	"archive/tar"
	"bytes"
	"iter"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = DescribeTable("The limits of an archive", func(limits archive.Limits, outcome OmegaMatcher) {
	var packed bytes.Buffer
	Expect(archive.Write(&packed, func(w *tar.Writer) error { return archive.WriteDeleted(w, []string{strings.Repeat("x", 1000)}) },
		func() iter.Seq2[journal.Entry, error] { return journal.Of(journal.Entry{Type: journal.Start}) })).To(Succeed())
	Expect(limits.Check(&packed)).To(outcome)
},
	Entry("pass what fits", archive.Limits{Bytes: 2000, JournalBytes: 100, Files: 2}, Succeed()),
	Entry("bound all bytes", archive.Limits{Bytes: 1010, JournalBytes: 100, Files: 2}, MatchError(ContainSubstring("unpacks to over"))),
	Entry("bound the journal", archive.Limits{Bytes: 2000, JournalBytes: 10, Files: 2}, MatchError(ContainSubstring("journal is over"))),
	Entry("bound the files", archive.Limits{Bytes: 2000, JournalBytes: 100, Files: 1}, MatchError(ContainSubstring("over 1 files"))),
)

package client_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = It("names a run's harness at the start of its transcript", func() {
	start := journal.Entry{Type: journal.Start, Run: "fix", Model: "openai:big", Harness: "codex"}
	Expect(transcript.Of(start)).To(ConsistOf(HaveField("Summary", "fix with openai:big in codex")))
})

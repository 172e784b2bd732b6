package conversation_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func TestConversation(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conversation")
}

// dialogue is a conversation, and the entries that made it.
type dialogue struct {
	conversation.Conversation
	entries []journal.Entry
}

// exchange is a call and its result.
type exchange struct {
	tool, arguments, result string
	failed                  bool
}

func newTalk() *dialogue {
	t := &dialogue{}
	t.add(journal.Entry{Type: journal.Start, Text: "The prompt."})
	return t
}

func (t *dialogue) add(entries ...journal.Entry) {
	for _, e := range entries {
		t.entries = append(t.entries, e)
		t.Apply(e)
	}
}

func (t *dialogue) turn(inputTokens int64, exchanges ...exchange) {
	turn := journal.Entry{Type: journal.Turn, Turn: t.State().Turn + 1, Text: "Next.", Usage: journal.Usage{InputTokens: inputTokens}}
	for i, x := range exchanges {
		turn.Calls = append(turn.Calls, journal.ToolCall{ID: fmt.Sprintf("%d.%d", turn.Turn, i+1), Name: x.tool, Arguments: x.arguments})
	}
	t.add(turn)
	for i, x := range exchanges {
		t.add(journal.Entry{Type: journal.Result, Call: turn.Calls[i].ID, Text: x.result, IsError: x.failed})
	}
}

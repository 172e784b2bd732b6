package agent

import (
	"errors"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// history is the conversation, and the two tools that reach back into it.
type history struct {
	conversation.Conversation
	// recall is set before each turn's calls run.
	recall conversation.Recall
}

// search serves search_conversation_history.
func (h *history) search(args tool.Args) toolboxrpc.Result {
	query, _ := args["query"].(string)
	if strings.TrimSpace(query) == "" {
		return toolboxrpc.Result{Text: "The query holds no words.", IsError: true}
	}
	return recalled(h.recall.Search(query))
}

// read serves read_turn.
func (h *history) read(args tool.Args) toolboxrpc.Result {
	ref, _ := args["ref"].(string)
	ref = strings.Trim(ref, "[] ")
	var found string
	var err error
	if offset, paging := args["offset"].(int64); paging || args["full"] == true {
		found, err = h.recall.Page(ref, offset)
	} else {
		found, err = h.recall.Outline(ref)
	}
	if errors.Is(err, conversation.ErrNoSuchRef) {
		return toolboxrpc.Result{IsError: true, Text: fmt.Sprintf(
			"There is no turn or call %.32q. Turns go from 0 to %d, and their calls are like 1.1.", ref, h.Usage().Turns)}
	}
	return recalled(found, err)
}

func recalled(found string, err error) toolboxrpc.Result {
	if err != nil {
		return toolboxrpc.Result{Text: "The history could not be read: " + err.Error(), IsError: true}
	}
	return toolboxrpc.Result{Text: found}
}

package loop

import (
	"errors"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// searchHistory serves search_conversation_history.
func (l *Loop) searchHistory(args tool.Args) (toolboxrpc.Result, error) {
	query, _ := args["query"].(string)
	if strings.TrimSpace(query) == "" {
		return toolboxrpc.Result{Text: "The query holds no words.", IsError: true}, nil
	}
	return recalled(l.recall.Search(query)), nil
}

// readTurn serves read_turn.
func (l *Loop) readTurn(args tool.Args) (toolboxrpc.Result, error) {
	ref, _ := args["ref"].(string)
	ref = strings.Trim(ref, "[] ")
	var found string
	var err error
	if offset, paging := args["offset"].(int64); paging || args["full"] == true {
		found, err = l.recall.Page(ref, offset)
	} else {
		found, err = l.recall.Outline(ref)
	}
	if errors.Is(err, conversation.ErrNoSuchRef) {
		return toolboxrpc.Result{IsError: true, Text: fmt.Sprintf(
			"There is no turn or call %.32q. Turns go from 0 to %d, and their calls are like 1.1.", ref, l.conversation.State().Turn)}, nil
	}
	return recalled(found, err), nil
}

func recalled(found string, err error) toolboxrpc.Result {
	if err != nil {
		return toolboxrpc.Result{Text: "The history could not be read: " + err.Error(), IsError: true}
	}
	return toolboxrpc.Result{Text: found}
}

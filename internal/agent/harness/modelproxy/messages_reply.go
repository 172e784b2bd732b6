package modelproxy

import (
	"strings"

	"github.com/tidwall/gjson"
)

func (messagesAPI) events(reply gjson.Result) []event {
	events := []event{{"type": "message_start", "message": with(reply, object{"content": []any{}, "stop_reason": nil})}}
	for i, block := range reply.Get("content").Array() {
		emptied, deltas := splitBlock(block)
		events = append(events, event{"type": "content_block_start", "index": i, "content_block": with(block, emptied)})
		for _, delta := range deltas {
			events = append(events, event{"type": "content_block_delta", "index": i, "delta": delta})
		}
		events = append(events, event{"type": "content_block_stop", "index": i})
	}
	stop := object{"stop_reason": reply.Get("stop_reason").Value(), "stop_sequence": reply.Get("stop_sequence").Value()}
	return append(events, event{"type": "message_delta", "delta": stop, "usage": with(reply.Get("usage"), nil)}, event{"type": "message_stop"})
}

// splitBlock returns the fields that are empty at the start of a streamed block, and the deltas that fill them.
func splitBlock(block gjson.Result) (emptied object, deltas []object) {
	switch block.Get("type").Str {
	case "text":
		return object{"text": ""}, []object{{"type": "text_delta", "text": block.Get("text").Str}}
	case "thinking":
		return object{"thinking": "", "signature": ""}, []object{
			{"type": "thinking_delta", "thinking": block.Get("thinking").Str},
			{"type": "signature_delta", "signature": block.Get("signature").Str},
		}
	case "tool_use":
		return object{"input": object{}}, []object{{"type": "input_json_delta", "partial_json": block.Get("input").Raw}}
	default:
		return nil, nil
	}
}

func (messagesAPI) ping() event { return event{"type": "ping"} }

func (messagesAPI) errorBody(f failure) object {
	// Claude Code recognises an overflow by these words.
	const tooLong = "prompt is too long"
	if f.overflow && !strings.Contains(f.message, tooLong) {
		f.message = tooLong + ": " + f.message
	}
	return event{"type": "error", "error": object{"type": f.kind, "message": f.message}}
}

func (a messagesAPI) errorEvents(f failure) []event { return []event{a.errorBody(f)} }

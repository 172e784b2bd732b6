package modelproxy

import "github.com/tidwall/gjson"

func (responsesAPI) events(reply gjson.Result) []event {
	events := []event{{"type": "response.created", "response": with(reply, object{"status": "in_progress", "output": []any{}, "usage": nil})}}
	for i, item := range reply.Get("output").Array() {
		whole := with(item, nil)
		events = append(events,
			event{"type": "response.output_item.added", "output_index": i, "item": whole},
			event{"type": "response.output_item.done", "output_index": i, "item": whole})
	}
	last := "response.completed"
	if reply.Get("status").Str == "incomplete" {
		last = "response.incomplete"
	}
	events = append(events, event{"type": last, "response": with(reply, nil)})
	for i, e := range events {
		e["sequence_number"] = i
	}
	return events
}

// ping is an event, because Codex's idle timeout does not notice comments.
func (responsesAPI) ping() event { return event{"type": "keepalive"} }

func (responsesAPI) errorBody(f failure) object {
	code := f.kind
	if f.overflow {
		code = "context_length_exceeded"
	}
	return object{"error": object{"type": f.kind, "code": code, "message": f.message}}
}

func (a responsesAPI) errorEvents(f failure) []event {
	return []event{{"type": "response.failed", "response": object{"object": "response", "status": "failed", "error": a.errorBody(f)["error"]}}}
}

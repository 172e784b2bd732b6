package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chatReasoning collects reasoning under the field names that the server used, because the API has no standard field.
type chatReasoning struct {
	texts   map[string]*strings.Builder
	details []map[string]any
	extra   any
}

func (r *chatReasoning) add(message gjson.Result, streamed bool) {
	for _, name := range []string{"reasoning_content", "reasoning"} {
		if text := message.Get(name); text.Type == gjson.String {
			r.text(name).WriteString(text.Str)
		}
	}
	for _, piece := range message.Get("reasoning_details").Array() {
		detail, ok := piece.Value().(map[string]any)
		switch {
		case ok && streamed && r.continuesLast(detail):
			r.extendLast(detail)
		case ok:
			r.details = append(r.details, detail)
		}
	}
	if extra := message.Get("extra_content"); extra.IsObject() {
		r.extra = extra.Value()
	}
}

func (r *chatReasoning) text(name string) *strings.Builder {
	if r.texts == nil {
		r.texts = map[string]*strings.Builder{}
	}
	if r.texts[name] == nil {
		r.texts[name] = &strings.Builder{}
	}
	return r.texts[name]
}

// continuesLast reports whether a streamed piece belongs to the last detail.
func (r *chatReasoning) continuesLast(piece map[string]any) bool {
	kind, _ := piece["type"].(string)
	if len(r.details) == 0 || (kind != "reasoning.text" && kind != "reasoning.summary") {
		return false
	}
	last := r.details[len(r.details)-1]
	lastIndex, _ := last["index"].(float64)
	index, _ := piece["index"].(float64)
	return last["type"] == kind && index == lastIndex
}

// extendLast joins a streamed piece to the last detail, because a signature covers the whole detail.
func (r *chatReasoning) extendLast(piece map[string]any) {
	last := r.details[len(r.details)-1]
	for name, value := range piece {
		more, _ := value.(string)
		sofar, _ := last[name].(string)
		if name == "text" || name == "summary" {
			last[name] = sofar + more
		} else if more != "" {
			last[name] = more
		}
	}
}

func (r *chatReasoning) refersTo(callID string) bool {
	return slices.ContainsFunc(r.details, func(detail map[string]any) bool { return detail["id"] == callID })
}

func (r *chatReasoning) fields() reasoningFields {
	whole := func(name string) *string {
		if r.texts[name] == nil {
			return nil
		}
		return new(r.texts[name].String())
	}
	return reasoningFields{ReasoningContent: whole("reasoning_content"), Reasoning: whole("reasoning"), Details: r.details, Extra: r.extra}
}

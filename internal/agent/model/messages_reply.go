package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesAssembler builds a Reply from a response of the messages API.
type messagesAssembler struct {
	target
	blocks []*block
	stop   string
	// The API counts these three kinds of input separately.
	fresh, cacheWritten, cacheRead int64
	output                         int64
	cost                           string
}

type block struct {
	index int64
	start gjson.Result
	// streamed is the text, thinking or arguments that followed the start.
	streamed  strings.Builder
	signature string
}

func (p *messagesProtocol) newAssembler() assembler { return &messagesAssembler{target: p.target} }

func (a *messagesAssembler) add(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "message", "":
		if !event.Get("content").IsArray() {
			return false
		}
		a.addMessage(event)
		if len(a.blocks) > 0 {
			a.stop = cmp.Or(a.stop, "end_turn") // An unstreamed message is complete even without a stop reason.
		}
	case "message_start":
		a.addMessage(event.Get("message"))
	case "content_block_start":
		a.blocks = append(a.blocks, &block{index: event.Get("index").Int(), start: event.Get("content_block")})
	case "content_block_delta":
		a.addDelta(event.Get("index").Int(), event.Get("delta"))
	case "message_delta":
		a.stop = cmp.Or(event.Get("delta.stop_reason").Str, a.stop)
		a.addUsage(event.Get("usage"))
	case "message_stop":
		return true
	}
	return false
}

func (a *messagesAssembler) addMessage(message gjson.Result) {
	a.blocks = nil
	for i, content := range message.Get("content").Array() {
		a.blocks = append(a.blocks, &block{index: int64(i), start: content})
	}
	a.stop = message.Get("stop_reason").Str
	a.addUsage(message.Get("usage"))
}

func (a *messagesAssembler) addDelta(index int64, delta gjson.Result) {
	for _, b := range slices.Backward(a.blocks) {
		if b.index == index {
			b.streamed.WriteString(cmp.Or(delta.Get("text").Str, delta.Get("thinking").Str, delta.Get("partial_json").Str))
			b.signature += delta.Get("signature").Str
			return
		}
	}
}

// addUsage records running totals. A later event may omit any of them.
func (a *messagesAssembler) addUsage(usage gjson.Result) {
	update := func(count *int64, name string) { *count = cmp.Or(max(usage.Get(name).Int(), 0), *count) }
	update(&a.fresh, "input_tokens")
	update(&a.cacheWritten, "cache_creation_input_tokens")
	update(&a.cacheRead, "cache_read_input_tokens")
	update(&a.output, "output_tokens")
	a.cost = cmp.Or(reportedCost(usage), a.cost)
}

func (a *messagesAssembler) reply(ended bool) (Reply, error) {
	if a.stop == "" && ended && len(a.blocks) == 0 {
		return Reply{}, errNoTurn
	}
	if a.stop == "" {
		return Reply{}, errIncompleteReply
	}
	reply := Reply{
		Truncated: a.stop == "max_tokens" || a.stop == "model_context_window_exceeded",
		Refused:   a.stop == "refusal",
		Cost:      a.cost,
		Usage: Usage{
			InputTokens: a.fresh + a.cacheWritten + a.cacheRead, CachedInputTokens: a.cacheRead, CacheWriteInputTokens: a.cacheWritten,
			OutputTokens: a.output,
		},
	}
	var thoughts []thought
	var lastKind string
	for _, b := range a.blocks {
		lastKind = b.start.Get("type").Str
		switch lastKind {
		case "text":
			reply.Text += b.start.Get("text").Str + b.streamed.String()
		case "tool_use":
			reply.Calls = append(reply.Calls, b.call())
		case "redacted_thinking":
			thoughts = append(thoughts, thought{Data: b.start.Get("data").Str})
		case "thinking":
			// Thinking that was cut off has no signature, and would be refused.
			if signature := cmp.Or(b.signature, b.start.Get("signature").Str); signature != "" || !reply.Truncated {
				thoughts = append(thoughts, thought{Thinking: b.start.Get("thinking").Str + b.streamed.String(), Signature: signature})
			}
		}
	}
	reply.Reasoning = a.encodeProviderData(providerData{Thoughts: thoughts})
	fillEmptyArguments(reply.Calls, reply.Truncated && lastKind == "tool_use")
	return reply, nil
}

func (b *block) call() Call {
	call := Call{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Arguments: b.streamed.String()}
	// A streamed call starts with an empty object, which says nothing about its arguments.
	if input := b.start.Get("input").String(); call.Arguments == "" && input != "{}" {
		call.Arguments = input
	}
	return call
}

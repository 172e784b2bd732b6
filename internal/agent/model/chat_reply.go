package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chatAssembler builds a Reply from a chat completion.
type chatAssembler struct {
	*chatProtocol
	text      strings.Builder
	calls     []*chatCall
	reasoning chatReasoning
	refused   bool
	garbled   bool
	finish    string
	usage     Usage
	cost      string
	// sawChoice distinguishes an empty turn from a response that is not a chat completion.
	sawChoice bool
}

type chatCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
	// extra holds the call's thought signature.
	extra any
}

func (p *chatProtocol) newAssembler() assembler { return &chatAssembler{chatProtocol: p} }

func (a *chatAssembler) add(event gjson.Result) bool {
	for _, usage := range []gjson.Result{event.Get("x_groq.usage"), event.Get("usage")} {
		if usage.Get("prompt_tokens").Int() > 0 {
			a.usage, a.cost = openAIUsage(usage, "prompt_tokens", "completion_tokens"), reportedCost(usage)
			// llama.cpp reports its cached tokens outside the usage.
			a.usage.CachedInputTokens = max(a.usage.CachedInputTokens, min(event.Get("timings.cache_n").Int(), a.usage.InputTokens))
		}
	}
	choice := event.Get("choices.0")
	a.sawChoice = a.sawChoice || choice.IsObject()
	a.finish = cmp.Or(choice.Get("finish_reason").Str, a.finish)
	a.garbled = a.garbled || strings.Contains(a.finish+choice.Get("native_finish_reason").Str, "MALFORMED_FUNCTION_CALL")
	if delta := choice.Get("delta"); delta.IsObject() {
		a.addMessage(delta, true)
	} else {
		a.addMessage(choice.Get("message"), false)
	}
	return false // The usage comes after the finish reason.
}

func (a *chatAssembler) addMessage(message gjson.Result, streamed bool) {
	content := message.Get("content")
	a.text.WriteString(content.Str)
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		a.text.WriteString(part.Str)
	}
	if refusal := message.Get("refusal").Str; refusal != "" {
		a.text.WriteString(refusal)
		a.refused = true
	}
	a.reasoning.add(message, streamed)
	for _, piece := range message.Get("tool_calls").Array() {
		a.addCall(piece, streamed)
	}
}

func (a *chatAssembler) addCall(piece gjson.Result, streamed bool) {
	index, id, name := piece.Get("index").Int(), piece.Get("id").String(), piece.Get("function.name").Str
	// String gives the text of a string, and the JSON of arguments that came as an object.
	arguments := piece.Get("function.arguments").String()

	call := a.latestCall(index)
	if call == nil || !streamed || call.endsBefore(id, name, arguments) {
		call = &chatCall{index: index}
		a.calls = append(a.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	if call.arguments.String() == "{}" && strings.HasPrefix(arguments, "{") {
		// A gateway in front of the messages API passes on the empty object that starts each call there.
		call.arguments.Reset()
	}
	call.arguments.WriteString(arguments)
	if extra := piece.Get("extra_content"); extra.IsObject() {
		call.extra = extra.Value()
	}
}

func (a *chatAssembler) latestCall(index int64) *chatCall {
	for _, call := range slices.Backward(a.calls) {
		if call.index == index {
			return call
		}
	}
	return nil
}

// endsBefore reports whether a streamed piece with the same index begins another call. Some servers give every call the same
// index, and others repeat the name in every piece of one call.
func (c *chatCall) endsBefore(id, name, arguments string) bool {
	switch {
	case name == "" || c.name == "":
		return false
	case name != c.name || (id != "" && c.id != "" && id != c.id):
		return true
	case strings.HasPrefix(arguments, "{") || c.id == "":
		return json.Valid([]byte(c.arguments.String()))
	default:
		return false
	}
}

func (a *chatAssembler) reply(ended bool) (Reply, error) {
	if a.garbled {
		return Reply{}, &Error{Kind: GarbledCall, Message: "the server could not parse the model's call (MALFORMED_FUNCTION_CALL)"}
	}
	if slices.Contains([]string{"error", "abort", "network_error", "insufficient_system_resource"}, a.finish) {
		return Reply{}, fmt.Errorf("the server gave up on the reply, with the finish reason %s", a.finish)
	}
	if ended && !a.sawChoice {
		return Reply{}, errNoTurn
	}
	reply := Reply{
		Text:      a.text.String(),
		Calls:     a.finishedCalls(),
		Reasoning: a.encodeProviderData(providerData{Fields: a.reasoning.fields()}),
		Truncated: a.truncated(),
		Refused:   a.refused || strings.HasPrefix(a.finish, "content_filter"),
		Usage:     a.usage,
		Cost:      a.cost,
	}
	fillEmptyArguments(reply.Calls, reply.Truncated)
	// Some servers give no finish reason. The end marker alone proves nothing, because proxies add it to broken streams.
	broken := func(call Call) bool { return !json.Valid([]byte(call.Arguments)) }
	if a.finish == "" && (!ended || slices.ContainsFunc(reply.Calls, broken)) {
		return Reply{}, errIncompleteReply
	}
	return reply, nil
}

// truncated also checks the usage, because some servers give the finish reason tool_calls for a truncated call.
func (a *chatAssembler) truncated() bool {
	atLimit := a.limit > 0 && a.usage.OutputTokens == a.limit
	return a.finish == "length" || a.finish == "model_length" || a.finish == "tool_calls" && atLimit
}

func (a *chatAssembler) finishedCalls() []Call {
	var calls []Call
	for _, call := range a.calls {
		if call.name == "" && call.arguments.Len() == 0 {
			continue
		}
		extra := providerData{Fields: reasoningFields{Extra: call.extra}}
		if a.reasoning.refersTo(call.id) {
			extra.CallID = call.id
		}
		calls = append(calls, Call{ID: call.id, Name: call.name, Arguments: call.arguments.String(), Extra: a.encodeProviderData(extra)})
	}
	return calls
}

package model

import (
	"cmp"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// recorder is an assembler that can also give the reply in its API's own form.
type recorder interface {
	assembler
	// body returns the unstreamed form of a complete reply.
	body() string
}

func (t target) newRecorder(limit int64) recorder {
	if t.provider.API == provider.Messages {
		return &messagesRecorder{messagesAssembler: messagesAssembler{target: t}}
	}
	return &responsesRecorder{responsesAssembler{responsesProtocol: &responsesProtocol{target: t, limit: limit}}}
}

type messagesRecorder struct {
	messagesAssembler
	message, usage object
}

func (r *messagesRecorder) add(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "message", "":
		r.update(event, event.Get("usage"))
	case "message_start":
		r.update(event.Get("message"), event.Get("message.usage"))
	case "message_delta":
		r.update(event.Get("delta"), event.Get("usage"))
	}
	return r.messagesAssembler.add(event)
}

func (r *messagesRecorder) update(message, usage gjson.Result) {
	for _, m := range membersOf(message) {
		r.message.set(m.name, m.json)
	}
	for _, m := range membersOf(usage) {
		if m.json == "null" || m.json == "0" { // A later event does not take back a count.
			r.usage.setDefault(m.name, m.json)
		} else {
			r.usage.set(m.name, m.json)
		}
	}
}

func (r *messagesRecorder) body() string {
	content := make([]string, len(r.blocks))
	for i, b := range r.blocks {
		whole := membersOf(b.start)
		switch kind := b.start.Get("type").Str; kind {
		case "text":
			whole.set(kind, quote(b.start.Get(kind).Str+b.streamed.String()))
		case "thinking":
			whole.set(kind, quote(b.start.Get(kind).Str+b.streamed.String()))
			whole.set("signature", quote(cmp.Or(b.signature, b.start.Get("signature").Str)))
		case "tool_use":
			input := b.call().Arguments
			if !gjson.Valid(input) || !gjson.Parse(input).IsObject() {
				input = "{}" // The API has no form for broken arguments. The Reply keeps them.
			}
			whole.set("input", input)
		}
		content[i] = whole.String()
	}
	r.message.set("content", list(content))
	r.message.set("stop_reason", quote(r.stop))
	r.message.set("usage", r.usage.String())
	return r.message.String()
}

type responsesRecorder struct{ responsesAssembler }

// reply adds each call's namespace to its name.
func (r *responsesRecorder) reply(ended bool) (Reply, error) {
	reply, err := r.responsesAssembler.reply(ended)
	if err != nil {
		return Reply{}, err
	}
	calls := reply.Calls
	for _, out := range r.output() {
		if out.Get("type").Str == callItem {
			calls[0].Name = QualifiedName(out.Get("namespace").Str, calls[0].Name)
			calls = calls[1:]
		}
	}
	return reply, nil
}

func (r *responsesRecorder) body() string {
	var items []string
	for _, out := range r.output() {
		items = append(items, cmp.Or(out.Raw, "{}"))
	}
	response := membersOf(r.final)
	response.set("output", list(items))
	return response.String()
}

package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesAssembler builds a Reply from a response's finished items. It ignores deltas, because only a finished item has
// all of its encrypted reasoning.
type responsesAssembler struct {
	*responsesProtocol
	done []gjson.Result
	// final is the response object of the last event.
	final gjson.Result
}

func (p *responsesProtocol) newAssembler() assembler {
	return &responsesAssembler{responsesProtocol: p}
}

func (a *responsesAssembler) add(event gjson.Result) bool {
	switch event.Get("type").Str {
	case "response.output_item.done":
		a.done = append(a.done, event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		a.final = event.Get("response")
	case "":
		if event.Get("output").IsArray() {
			a.final = event
		}
	}
	return a.final.Exists()
}

func (a *responsesAssembler) reply(ended bool) (Reply, error) {
	status := a.final.Get("status").Str
	switch {
	case !a.final.Exists() && ended && len(a.done) == 0:
		return Reply{}, errNoTurn
	case !a.final.Exists():
		return Reply{}, errIncompleteReply
	case !slices.Contains([]string{"completed", "incomplete", ""}, status):
		return Reply{}, fmt.Errorf("the server gave up on the reply, with the status %s", status)
	}
	usage := a.final.Get("usage")
	reply := Reply{Usage: openAIUsage(usage, "input_tokens", "output_tokens"), Cost: reportedCost(usage)}
	reply.Refused = a.final.Get("incomplete_details.reason").Str == "content_filter"
	// Some servers report a truncated reply as completed.
	reply.Truncated = status == "incomplete" && !reply.Refused || a.limit > 0 && reply.Usage.OutputTokens == a.limit
	outline := a.readOutput(a.output(), &reply)
	a.saveOutline(outline, &reply)
	fillEmptyArguments(reply.Calls, reply.Truncated)
	return reply, nil
}

// output returns the reply's items. Some servers omit items from the stream, and others from the final response.
func (a *responsesAssembler) output() []gjson.Result {
	if output := a.final.Get("output").Array(); len(output) > len(a.done) {
		return output
	}
	return a.done
}

// readOutput fills in the reply's text and calls. It returns the outline: the items in order, without that text and those
// calls. If there are several messages, each message keeps its own text.
func (a *responsesAssembler) readOutput(output []gjson.Result, reply *Reply) (outline []item) {
	var texts, answers []string
	for _, out := range output {
		it := item{Type: out.Get("type").Str, ID: out.Get("id").Str}
		switch it.Type {
		case messageItem:
			said := strings.Join(stringsOf(out.Get("content.#.text")), "")
			refusal := strings.Join(stringsOf(out.Get("content.#.refusal")), "")
			reply.Refused = reply.Refused || refusal != ""
			if strings.TrimSpace(said+refusal) == "" {
				continue
			}
			it.Content, it.Phase = said+refusal, out.Get("phase").Str
			texts = append(texts, said+refusal)
			if it.Phase == "final_answer" {
				answers = append(answers, said+refusal)
			}
		case callItem:
			reply.Calls = append(reply.Calls, Call{ID: out.Get("call_id").Str, Name: out.Get("name").Str, Arguments: out.Get("arguments").String()})
		case reasoningItem:
			it.Encrypted, it.Summary = out.Get("encrypted_content").Str, json.RawMessage("[]")
			if summary := out.Get("summary"); summary.IsArray() {
				it.Summary = json.RawMessage(summary.Raw)
			}
			if content := out.Get("content"); len(content.Array()) > 0 {
				it.Content = json.RawMessage(content.Raw)
			}
			if it.Encrypted == "" && it.Content == nil {
				continue // Without content, the server would look the item up in its store, which is turned off.
			}
		default:
			continue
		}
		outline = append(outline, it)
	}
	if len(texts) == 1 { // Reply.Text already holds the only message's text.
		outline[slices.IndexFunc(outline, func(it item) bool { return it.Type == messageItem })].Content = nil
	}
	if len(reply.Calls) == 0 && len(answers) > 0 {
		texts = answers
	}
	reply.Text = strings.Join(texts, "\n\n")
	return outline
}

// saveOutline stores in the reply what must be sent back with the turn: the reasoning, the ids that the reasoning refers to,
// and the phases of the messages.
func (a *responsesAssembler) saveOutline(outline []item, reply *Reply) {
	// The server rejects reasoning that no item follows.
	for len(outline) > 0 && outline[len(outline)-1].Type == reasoningItem {
		outline = outline[:len(outline)-1]
	}
	if slices.ContainsFunc(outline, func(it item) bool { return it.Type == reasoningItem }) {
		for i, call := range reply.Calls {
			reply.Calls[i].Extra = a.encodeProviderData(providerData{CallID: call.ID})
		}
		reply.Reasoning = a.encodeProviderData(providerData{Items: outline})
		return
	}
	// The server also rejects an item's id without the reasoning that preceded the item.
	for i := range outline {
		outline[i].ID = ""
	}
	if slices.ContainsFunc(outline, func(it item) bool { return it.Phase != "" }) {
		reply.Reasoning = a.encodeProviderData(providerData{Items: outline})
	}
}

func stringsOf(list gjson.Result) (all []string) {
	for _, value := range list.Array() {
		all = append(all, value.Str)
	}
	return all
}

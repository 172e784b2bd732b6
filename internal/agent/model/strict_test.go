package model_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

// thinksAs answers with reasoning in the provider's own form. The signature names its author.
func thinksAs(name string, calls int) http.HandlerFunc {
	signature := `"signed by ` + name + `"`
	provider, _, _ := strings.Cut(name, ":")
	if provider == "anthropic" {
		events := []string{messageStart, blockStart("0", `{"type":"thinking","thinking":"","signature":`+signature+`}`)}
		for i := range calls {
			events = append(events, blockStart(fmt.Sprint(i+1), `{"type":"tool_use","id":"toolu_1","name":"read","input":{"z":1,"a":2}}`))
		}
		return stream(append(events, stop("end_turn"), messageStop)...)
	}
	var events []string
	if provider == "azure" {
		events = append(events, itemDone(`{"type":"reasoning","id":"rs_1","encrypted_content":`+signature+`}`))
		for range calls {
			events = append(events, itemDone(`{"type":"function_call","id":"fc_1","call_id":"call_1","name":"read","arguments":"{}"}`))
		}
		return stream(append(events, ended("completed", `"output":[]`))...)
	}
	switch provider {
	case "gemini", "vertex":
	case "openrouter":
		events = append(events, delta(`"reasoning_details":[{"type":"reasoning.encrypted","id":"functions.read:0","data":`+signature+`}]`))
	case "groq", "ollama", "together":
		events = append(events, delta(`"reasoning":`+signature))
	default:
		events = append(events, delta(`"reasoning_content":`+signature))
	}
	for i := range calls {
		piece := fmt.Sprintf(`"index":%d,"id":"functions.read:0","function":{"name":"read","arguments":"{\"z\":1,\"a\":2}"}`, i)
		if isGoogle(provider) && i == 0 {
			piece += `,"extra_content":{"google":{"thought_signature":` + signature + `}}`
		}
		events = append(events, callPiece(piece))
	}
	return stream(append(events, finish("stop"), done)...)
}

// expectAcceptable holds a request to what the provider is known to demand. It does not consult the
// table of providers, which it checks.
func expectAcceptable(g Gomega, name string, body gjson.Result) {
	provider, _, _ := strings.Cut(name, ":")
	g.Expect(strings.ReplaceAll(body.Raw, `"signed by `+name+`"`, "")).NotTo(ContainSubstring("signed by"))
	g.Expect(strings.Count(body.Raw, "cache_control")).To(BeNumerically("<=", 4))
	if slices.Contains([]string{"openai", "bedrock", "groq", "mistral", "xai"}, provider) {
		g.Expect(body.Raw).NotTo(MatchRegexp("reasoning|extra_content|cache_control"))
	}
	switch provider {
	case "anthropic":
		expectAcceptableTurns(g, body.Get("messages").Array())
	case "azure":
		expectAcceptableItems(g, body.Get("input").Array())
	default:
		expectAcceptableChat(g, provider, body.Get(`messages.#(role!="system")#`).Array())
	}
}

func isGoogle(provider string) bool { return provider == "gemini" || provider == "vertex" }

func expectAcceptableItems(g Gomega, items []gjson.Result) {
	answered := map[string]bool{}
	for i, item := range items {
		switch id := item.Get("call_id").Str; item.Get("type").Str {
		case "reasoning":
			g.Expect(items[i+1].Get("id").Str).NotTo(BeEmpty())
		case "function_call":
			g.Expect(answered).NotTo(HaveKey(id))
			answered[id] = false
		case "function_call_output":
			g.Expect(answered).To(HaveKeyWithValue(id, false))
			answered[id] = true
		default:
			g.Expect(item.Get("content").String()).NotTo(BeEmpty())
		}
	}
	g.Expect(answered).NotTo(ContainElement(false))
}

func expectAcceptableTurns(g Gomega, turns []gjson.Result) {
	g.Expect(len(turns) % 2).To(Equal(1))
	calls, seen := "[]", map[string]bool{}
	for i, turn := range turns {
		g.Expect(turn.Get("role").Str).To(Equal([]string{"user", "assistant"}[i%2]))
		g.Expect(turn.Get("content.#.tool_use_id").Raw).To(Equal(calls))
		g.Expect(strings.Join(strings.Fields(turn.Get("content.#.type").Raw), "")).To(
			MatchRegexp(`^\[(("tool_result",?)*("text",?)*|("thinking",)?("text",?)?("tool_use",?)*)"?\]$`))
		g.Expect(turn.Get("content").Array()).NotTo(BeEmpty())
		calls = turn.Get("content.#.id").Raw
		for _, id := range turn.Get("content.#.id").Array() {
			g.Expect(id.Str).To(MatchRegexp(`^[\w-]+$`))
			g.Expect(seen).NotTo(HaveKey(id.Str))
			seen[id.Str] = true
		}
	}
}

func expectAcceptableChat(g Gomega, provider string, history []gjson.Result) {
	var unanswered []string
	last, seen := "assistant", map[string]bool{}
	for _, m := range history {
		role := m.Get("role").Str
		if role == "tool" {
			g.Expect(unanswered).To(HaveExactElements(append([]string{m.Get("tool_call_id").Str}, unanswered[1:]...)))
			unanswered = unanswered[1:]
		} else {
			g.Expect(unanswered).To(BeEmpty())
		}
		g.Expect(m.Get("content").String() + m.Get("tool_calls").Raw).NotTo(BeEmpty())
		g.Expect(last + " " + role).NotTo(Equal("assistant assistant"))
		if provider == "mistral" && role == "user" {
			g.Expect(last).To(Equal("assistant"))
		}
		if provider == "deepseek" && role == "assistant" {
			g.Expect(m.Get("reasoning_content").Str).NotTo(BeEmpty())
		}
		if isGoogle(provider) && m.Get("tool_calls").Exists() {
			g.Expect(m.Get("tool_calls.0.extra_content.google.thought_signature").Str).To(MatchRegexp("^signed by|^skip_thought_signature_validator$"))
		}
		for _, id := range m.Get("tool_calls.#.id").Array() {
			g.Expect(provider == "openrouter" || len(id.Str) == 9 && !strings.ContainsAny(id.Str, "_-.:")).To(BeTrue(), id.Str)
			g.Expect(seen).NotTo(HaveKey(id.Str))
			seen[id.Str], unanswered = true, append(unanswered, id.Str)
		}
		last = role
	}
	g.Expect(unanswered).To(BeEmpty())
	g.Expect(last).NotTo(Equal("assistant"))
}

package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/model"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

const (
	maxMatches    = 30
	excerptBefore = 80
	excerptBytes  = 240
	shortText     = 2000
)

// passage is a piece of the conversation that can be searched and read again.
type passage struct{ ref, label, text string }

func (c *conversation) passages() []passage {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []passage
	for i, m := range c.messages {
		if m.Text != "" {
			all = append(all, passage{c.refs[i], labels[m.Role], m.Text})
		}
		for _, call := range m.Calls {
			all = append(all, passage{call.ID, "call", call.Name + " " + call.Arguments})
		}
	}
	return all
}

var labels = map[model.Role]string{model.User: "user", model.Assistant: "you", model.ToolResult: "result"}

// search serves search_conversation_history.
func (c *conversation) search(args tool.Args) toolbox.Result {
	query, _ := args["query"].(string)
	var words []*regexp.Regexp
	for word := range strings.FieldsSeq(query) {
		if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(word)); err == nil {
			words = append(words, pattern)
		}
	}
	if len(words) == 0 {
		return toolbox.Result{Text: "The query holds no words.", IsError: true}
	}

	var lines []string
	searches := map[string]bool{} // a search would otherwise find itself, and each earlier one
	for _, p := range c.passages() {
		if p.label == "call" && strings.HasPrefix(p.text, tool.SearchHistory+" ") {
			searches[p.ref] = true
		}
		if searches[p.ref] || slices.ContainsFunc(words, func(w *regexp.Regexp) bool { return !w.MatchString(p.text) }) {
			continue
		}
		start := max(0, words[0].FindStringIndex(p.text)[0]-excerptBefore)
		excerpt := strings.ToValidUTF8(p.text[start:min(len(p.text), start+excerptBytes)], "")
		lines = append(lines, fmt.Sprintf("[%s] %s: %s", p.ref, p.label, strings.Join(strings.Fields(excerpt), " ")))
	}
	switch extra := len(lines) - maxMatches; {
	case len(lines) == 0:
		lines = []string{"Nothing in this run matches."}
	case extra > 0:
		lines = append(lines[:maxMatches], fmt.Sprintf("[Cut: %d later matches. Add words to narrow the search.]", extra))
	}
	return toolbox.Result{Text: strings.Join(lines, "\n")}
}

// read serves read_turn.
func (c *conversation) read(args tool.Args) toolbox.Result {
	ref, _ := args["ref"].(string)
	ref = strings.Trim(ref, "[] ")
	limit := shortText
	if args["full"] == true {
		limit = toolbox.MaxResult
	}
	var parts []string
	for _, p := range c.passages() {
		if p.ref == ref || strings.HasPrefix(p.ref, ref+".") {
			parts = append(parts, fmt.Sprintf("[%s] %s:\n%s", p.ref, p.label, text.Cut(p.text, limit)))
		}
	}
	if len(parts) == 0 {
		return toolbox.Result{IsError: true, Text: fmt.Sprintf(
			"There is no turn or call %q. Turns go from 0 to %d, and their calls are like 1.1.", text.Cut(ref, 32), c.total().Turns)}
	}
	return toolbox.Result{Text: text.Cut(strings.Join(parts, "\n\n"), 2*toolbox.MaxResult)}
}

package tool

import (
	"regexp"
	"slices"
	"strings"
)

// wrapping matches what models put before a call: code fences, tags, special tokens and the start of a list.
const wrapping = "(?:\\s|```\\w*|<\\|?\\w+\\|?>|\\[TOOL_CALLS\\]|\\[)*"

var (
	// callStart matches how a call begins in the formats that models learn. One of its groups is the tool's name.
	callStart = regexp.MustCompile(`(?m)(?:^|<tool_call>|\[TOOL_CALLS\])` + wrapping + `(?:` + strings.Join([]string{
		`\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?(?:"function"\s*:\s*\{\s*)?"name"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters)"`,
		`<function=([\w.-]+)>`,
		`<invoke name="([\w.-]+)">`,
		`([\w.-]+)(?:\(\w+=|\[ARGS\])`,
	}, "|") + `)`)
	callEnd = regexp.MustCompile("(?:[}\\]>]|[\"'\\d]\\))\\s*(?:```)?$")
)

// IsCallAsText reports whether a model's reply begins or ends with a call of one of the named tools, written as
// plain text. A server returns such text when the model gets the format wrong, or when the server has no parser for
// the format. The reply is not a final answer. The call must not run either, because the reply may only be quoting a
// file.
func IsCallAsText(reply string, names []string) bool {
	if _, after, found := strings.Cut(reply, "</think>"); found {
		reply = after
	}
	reply = strings.TrimSpace(reply)
	endsAsCall := callEnd.MatchString(reply)
	for _, match := range callStart.FindAllStringSubmatch(reply, -1) {
		name := strings.Join(match[1:], "")
		if slices.Contains(names, name) && (endsAsCall || strings.HasPrefix(reply, match[0])) {
			return true
		}
	}
	return false
}

package outputschema

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	fence = regexp.MustCompile("(?ms)```(\\w*)[ \t]*\r?\n(.*?)^[ \t]*```")
	// opening is how an object or an array with something in it begins, and brackets in prose seldom do.
	opening = regexp.MustCompile(`\{\s*["']|\[\s*([-"\d\[{]|true|false|null)`)
	// operand is how the code ends that a bracket belongs to, as in rows[0].
	operand = regexp.MustCompile(`[\w\])]`)
	// reasoning is what a local server may leave ahead of the answer, with or without the tag that opens it.
	reasoning = regexp.MustCompile(`(?s)^(\s*<think>.*?|.*?\n)</think>`)
)

// likeliest returns the part of an answer that is meant as its JSON, if any. There is no second
// choice: where the answer is wrong, a draft or a scrap of code might fit in its place.
func likeliest(answer string) string {
	if json.Valid([]byte(answer)) {
		return answer
	}
	if end := reasoning.FindStringIndex(answer); end != nil {
		if answer = answer[end[1]:]; json.Valid([]byte(answer)) {
			return answer
		}
	}
	return cmp.Or(lastFenced(answer), longestBracketed(answer), lastLine(answer))
}

func lastFenced(text string) string {
	for _, block := range slices.Backward(fence.FindAllStringSubmatch(text, -1)) {
		if language, body := block[1], block[2]; strings.EqualFold(language, "json") || language == "" && json.Valid([]byte(body)) {
			return body
		}
	}
	return ""
}

// longestBracketed never returns a part of a larger value, even if that value is broken.
func longestBracketed(text string) (longest string) {
	for at := opening.FindStringIndex(text); at != nil; at = opening.FindStringIndex(text) {
		start, end := at[0], at[0]+closing(text[at[0]:])
		if end-start > len(longest) && !operand.MatchString(text[max(0, start-1):start]) {
			longest = text[start:end]
		}
		text = text[end:]
	}
	return longest
}

// lastLine finds what counts only on a line of its own: "step 1 failed" does not answer 1, nor "interface{}" {}.
func lastLine(text string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		if line = strings.Trim(line, "` \t\r"); json.Valid([]byte(line)) {
			return line
		}
	}
	return ""
}

// closing returns where the bracket that a text begins with is closed, or else the text's end.
func closing(text string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

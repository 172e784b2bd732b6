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
	// opening matches the start of an object or an array that is not empty. Brackets in prose seldom match.
	opening = regexp.MustCompile(`\{\s*["']|\[\s*([-"\d\[{]|true|false|null)`)
	// operand matches the character before a bracket that is part of code, as in rows[0].
	operand = regexp.MustCompile(`[\w\])]`)
	// reasoning matches the thoughts that a local server may leave before the answer, with or without the opening tag.
	reasoning = regexp.MustCompile(`(?s)^(\s*<think>.*?|.*?\n)</think>`)
)

// findJSON returns the part of an answer that is most likely meant as its JSON, or "". It offers no second candidate: if the
// answer is wrong, a draft or a piece of code might match the schema in its place.
func findJSON(answer string) string {
	if json.Valid([]byte(answer)) {
		return answer
	}
	if end := reasoning.FindStringIndex(answer); end != nil {
		answer = answer[end[1]:]
		if json.Valid([]byte(answer)) {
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

// longestBracketed returns the longest object or array in a text. It never returns a part of a larger value, even if that
// value is invalid.
func longestBracketed(text string) (longest string) {
	for at := opening.FindStringIndex(text); at != nil; at = opening.FindStringIndex(text) {
		start, end := at[0], at[0]+closingIndex(text[at[0]:])
		if end-start > len(longest) && !operand.MatchString(text[max(0, start-1):start]) {
			longest = text[start:end]
		}
		text = text[end:]
	}
	return longest
}

// lastLine returns the last line that is valid JSON by itself. Scalars and empty values count only in this way, so that
// "step 1 failed" does not yield 1, nor "interface{}" yield {}.
func lastLine(text string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		line = strings.Trim(line, "` \t\r")
		if json.Valid([]byte(line)) {
			return line
		}
	}
	return ""
}

// closingIndex returns the index just after the bracket that closes the text's first bracket, or else the text's length.
func closingIndex(text string) int {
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
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

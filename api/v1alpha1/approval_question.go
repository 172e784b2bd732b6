package v1alpha1

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Question is what a model asks a person with the tool ask_user. Nothing has checked its words.
type Question struct {
	// text is the question.
	// +required
	Text string `json:"text"`

	// options are the answers that the model suggests. Any other answer is accepted too.
	// +optional
	// +listType=atomic
	Options []string `json:"options,omitempty"`
}

// Numbered reports whether a number picks an option. It does not if an option starts with a digit, as "2" could then
// mean either the second option or the number two.
func (q *Question) Numbered() bool {
	return len(q.Options) > 0 && !slices.ContainsFunc(q.Options, func(option string) bool {
		return strings.IndexFunc(strings.TrimSpace(option), unicode.IsDigit) == 0
	})
}

// Resolve returns the option that an answer picks by its number, or else the answer without the space around it.
func (q *Question) Resolve(answer string) string {
	answer = strings.TrimSpace(answer)
	for i, option := range q.Options {
		if answer == strconv.Itoa(i+1) && q.Numbered() {
			return option
		}
	}
	return answer
}

package tool

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// AskUser names the tool by which a model puts a question to a person.
const AskUser = "ask_user"

// asking is the category of AskUser alone. Policies cannot name it, so no rule about a category covers a question.
const asking Category = "asking"

// The bounds of a question. Lengths are in characters.
const (
	maxQuestion = 2000
	maxOptions  = 10
	maxOption   = 200
)

// Asking returns the tool AskUser. It is not in Builtin, because a custom tool may have its name.
func Asking() Tool { return askUser }

var askUser = Tool{
	Name: AskUser, Category: asking,
	Description: "Ask a person, and wait for the answer. Only for a choice or fact that you need and cannot find out. Never ask for secrets or for permission.",
	schema: object(`
		"question": {"type": "string"},
		"options": {"type": "array", "items": {"type": "string"}, "description": "Up to 10 short answers to pick from."}`, "question"),
}

// AsksUser reports whether the tool is the built-in AskUser, and not a custom tool of that name.
func (t Tool) AsksUser() bool { return t.Category == asking }

// QuestionIn returns the question in the arguments of AskUser.
func QuestionIn(args Args) *v1alpha1.Question {
	q := &v1alpha1.Question{}
	q.Text, _ = args["question"].(string)
	options, _ := args["options"].([]any)
	for _, option := range options {
		text, _ := option.(string)
		q.Options = append(q.Options, text)
	}
	return q
}

// checkQuestion bounds a question. The schema does not, as the validator would quote the whole text before the cause.
func checkQuestion(q *v1alpha1.Question) error {
	outOfBounds := func(text string, most int) bool {
		return strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > most
	}
	switch {
	case outOfBounds(q.Text, maxQuestion):
		return fmt.Errorf("the question must have from 1 to %d characters", maxQuestion)
	case len(q.Options) > maxOptions:
		return fmt.Errorf("there are %d options, so keep at most %d", len(q.Options), maxOptions)
	case slices.ContainsFunc(q.Options, func(option string) bool { return outOfBounds(option, maxOption) }):
		return fmt.Errorf("each option must have from 1 to %d characters", maxOption)
	}
	return nil
}

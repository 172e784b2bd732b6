package approvalview

import (
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// addQuestion shows a model's question in place of the call's arguments.
func (v *View) addQuestion(q *v1alpha1.Question) {
	v.Sections = append(v.Sections, Section{Title: "The model asks", Blocks: []Block{{Text: q.Text, Kind: Important}}, Content: Words})
	if len(q.Options) == 0 {
		return
	}
	options := Section{Title: "Options; any other answer will do too", Content: Options}
	for i, option := range q.Options {
		mark := "-"
		if q.Numbered() {
			mark = fmt.Sprintf("%d.", i+1)
		}
		options.Blocks = append(options.Blocks, Block{Text: mark + " " + option, Layout: SingleLine})
	}
	v.Sections = append(v.Sections, options)
}

// QuestionOutcome words the phase of an Approval that is a model's question.
func QuestionOutcome(phase v1alpha1.ApprovalPhase) string {
	switch phase {
	case v1alpha1.ApprovalApproved:
		return "Answered"
	case v1alpha1.ApprovalRejected:
		return "Declined"
	default:
		return string(phase)
	}
}

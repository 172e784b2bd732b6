package gateway

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxOptions bounds a question's options, whatever an agent sends.
const maxOptions = 10

// addQuestion makes a request a model's question, which the run's creator may answer beside any approvers.
func addQuestion(request *v1alpha1.ApprovalRequest, run *v1alpha1.AgentRun, asked *v1alpha1.Question) {
	request.Question = &v1alpha1.Question{Text: text.Cut(text.Escape(strings.TrimSpace(asked.Text)), maxShownText)}
	request.Summary = text.Line(asked.Text, maxSummary)
	for _, option := range asked.Options[:min(len(asked.Options), maxOptions)] {
		request.Question.Options = append(request.Question.Options, text.Line(option, maxLine))
	}
	creator := run.Annotations[v1alpha1.CreatorAnnotation]
	if named := request.Approvers; named != nil && creator != "" && !slices.Contains(named.Users, creator) {
		named.Users = append(named.Users, creator)
	}
}

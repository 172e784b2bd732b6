package publish

import (
	"cmp"
	"encoding/json"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxDescription keeps the model's text within what an Approval and every forge take.
const maxDescription = 32 << 10

// wording returns the title and the description that the model proposes.
func wording(spec *v1alpha1.AgentRunSpec, outcome outputs.Outcome) (title, description string) {
	if outcome.Result == nil {
		title, description = splitTitle(outcome.Answer)
	} else {
		var fields map[string]any
		_ = json.Unmarshal(outcome.Result, &fields) // A result that is no object has neither field.
		title, _ = fields["title"].(string)
		description, _ = fields["description"].(string)
	}
	fromPrompt, _ := splitTitle(spec.Prompt)
	return provenance.PlainTitle(cmp.Or(strings.TrimSpace(title), fromPrompt)), text.Cut(description, maxDescription)
}

// splitTitle returns the first line, without the marks of a heading, and the rest.
func splitTitle(answer string) (title, rest string) {
	title, rest, _ = strings.Cut(strings.TrimSpace(string([]rune(answer))), "\n")
	if heading := strings.TrimLeft(title, "#"); strings.HasPrefix(heading, " ") {
		title = heading
	}
	title = strings.TrimSpace(title)
	if inner := strings.Trim(title, "*"); title == "**"+inner+"**" {
		title = inner
	}
	for _, label := range []string{"Title:", "**Title:**"} {
		title = strings.TrimPrefix(title, label)
	}
	return strings.TrimSpace(title), strings.TrimSpace(rest)
}

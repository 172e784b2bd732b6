package policycmd

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
)

// answer is a verdict as it is printed.
type answer struct {
	Verdict v1alpha1.Action `json:"verdict"`
	Reason  string          `json:"reason"`
	Message string          `json:"message"`
	Part    string          `json:"part,omitempty"`
	Path    string          `json:"path,omitempty"`
	Audit   []string        `json:"audit,omitempty"`
	// Error says why a call could not be judged or run.
	Error string `json:"error,omitempty"`
}

func answerOf(v policy.Verdict) answer {
	return answer{Verdict: v.Action, Reason: v.Explain(), Message: v.Message, Part: v.Part, Path: v.Path, Audit: v.Audit}
}

// summary returns the answer on one line.
func (a answer) summary() string {
	line := fmt.Sprintf("%s: %s", a.Verdict, terminal.OneLine(a.Reason))
	for _, audit := range a.Audit {
		line += "; audit: " + terminal.OneLine(audit)
	}
	return line + "\n"
}

// explanation returns the answer with all its details.
func (a answer) explanation() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", a.Verdict, terminal.OneLine(a.Reason))
	detail := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %-9s%s\n", label+":", terminal.OneLine(value))
		}
	}
	detail("path", a.Path)
	detail("message", a.Message)
	for _, audit := range a.Audit {
		detail("audit", audit)
	}
	return b.String()
}

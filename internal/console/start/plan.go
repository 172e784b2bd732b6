package start

import (
	"cmp"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxShown is how many bytes of a prompt or of instructions the page shows.
const maxShown = 20_000

func limitsOf(run *v1alpha1.AgentRunSpec) string {
	l := run.Limits.WithDefaults()
	parts := []string{view.Count(l.Turns, "turn"), view.Count(l.Tokens, "token"), view.Duration(l.ActiveTime.Duration) + " of work"}
	if l.Cost != "" {
		parts = append(parts, money.Format(money.Limit(l.Cost)))
	}
	return strings.Join(parts, ", ")
}

func approvalsOf(run *v1alpha1.AgentRunSpec) string {
	if run.IsUnattended() {
		return "It asks nobody. A call that needs approval is refused."
	}
	return "It waits for a person when a call needs approval."
}

func pullRequestOf(pr *v1alpha1.PullRequest) string {
	kind := "a pull request"
	if pr.Draft {
		kind = "a draft pull request"
	}
	return fmt.Sprintf("Opens %s against %s, if the policy allows it.", kind, cmp.Or(pr.Base, "the branch that it cloned"))
}

package rundetail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// maxArguments is the most arguments that are shown one by one. A model may write any number.
const maxArguments = 20

type argument struct {
	name, value string
	isCommand   bool
}

func argumentsOf(item transcript.Item, toolName string) (arguments []argument) {
	rest := map[string]any{}
	for i, a := range item.Arguments {
		if i >= maxArguments {
			rest[a.Name] = a.Value
			continue
		}
		value, isString := a.Value.(string)
		if !isString {
			value = indented(a.Value)
		}
		arguments = append(arguments, argument{a.Name, value, isString && toolName == tool.RunCommand && a.Name == tool.CommandArg})
	}
	if len(rest) > 0 {
		arguments = append(arguments, argument{name: "other arguments", value: indented(rest)})
	}
	return arguments
}

func indented(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

var tones = map[transcript.Kind]view.Tone{
	transcript.Action: view.Active, transcript.Success: view.Good, transcript.Warning: view.Warning, transcript.Failure: view.Bad,
}

func toneOf(kind transcript.Kind) view.Tone { return cmp.Or(tones[kind], view.Neutral) }

// isRoutine reports whether a turn has no call, warning or failure.
func isRoutine(turn transcript.Turn) bool {
	return !slices.ContainsFunc(turn.Rows, func(row transcript.Row) bool {
		return row.Call != nil || toneOf(row.Item.Kind) != view.Neutral
	})
}

// gist says on a call's closed row who decided it, or which rule stopped it.
func gist(c *transcript.Call) string {
	approval := c.Approval
	switch {
	case v1alpha1.Action(c.Verdict.Action) == v1alpha1.ActionBlock:
		return c.Verdict.Reason
	case approval.DecidedBy != "":
		outcome := approval.Phase
		if c.Tool == tool.AskUser {
			outcome = approvalview.QuestionOutcome(v1alpha1.ApprovalPhase(outcome))
		} else if c.Edited && v1alpha1.ApprovalPhase(outcome) == v1alpha1.ApprovalApproved {
			outcome = "Edited and approved"
		}
		return strings.TrimSuffix(outcome+" by "+approval.DecidedBy+": "+approval.Text, ": ")
	case v1alpha1.ApprovalPhase(approval.Phase) == v1alpha1.ApprovalApproved:
		return strings.TrimSuffix("Approved: "+approval.Reason, ": ")
	case v1alpha1.Action(c.Verdict.Action) == v1alpha1.ActionApprove:
		return c.Verdict.Reason
	}
	return ""
}

// usageOf gives the tokens and the cost of a reply, as far as they are known.
func usageOf(reply journal.Entry) string {
	var parts []string
	if tokens := reply.Usage.InputTokens + reply.Usage.OutputTokens; tokens > 0 {
		parts = append(parts, view.Count(tokens, "token"))
	}
	if reply.Cost != "" {
		parts = append(parts, money.OfTurn(reply.Cost).Rounded().String())
	}
	return strings.Join(parts, " · ")
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

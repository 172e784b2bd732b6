package policy

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// NoPolicy is how verdicts cite the policy of a run that has no policyRef.
const NoPolicy = "(no policy)"

// Inputs says what a verdict depended on, beside the rules and the call.
type Inputs struct {
	// Condition is set if a `when` was evaluated. Deps is set if one read the run's deps.
	Condition, Deps bool
}

// JudgeWithInputs is Judge for a caller that may lack some facts about the call, and must know whether they mattered.
func (g *Gate) JudgeWithInputs(call Call) (Verdict, Inputs) {
	var shared callState
	v := g.judge(call, &shared)
	return v, Inputs{Condition: shared.cost > 0, Deps: shared.depsWereRead}
}

// RecordedVerdict rebuilds a verdict from the fields of a journal's entry.
func RecordedVerdict(action, rule, reason, path string) Verdict {
	return Verdict{Action: v1alpha1.Action(action), Rule: rule, Reason: reason, Path: path}
}

// Policy returns the Name of the policy that gave the verdict, or "" if none did.
func (v Verdict) Policy() string {
	for _, cited := range [...]string{v.Rule, v.Reason} {
		name, _, _ := strings.Cut(cited, " ")
		if kind, _, _ := strings.Cut(name, "/"); kind == v1alpha1.ToolPolicyKind || kind == v1alpha1.ClusterToolPolicyKind {
			return name
		}
		if strings.HasPrefix(cited, NoPolicy) {
			return NoPolicy
		}
	}
	return ""
}

// BlockedByCircumstance reports whether the workspace, the image or an MCP server blocked the call. No rule can allow it.
func (v Verdict) BlockedByCircumstance() bool {
	return v.Action == block && slices.Contains([]string{
		"the path cannot be resolved", "the path leads out of the workspace",
		"the toolbox's image cannot serve this tool", "the MCP server does not list this tool",
	}, v.Rule)
}

// AsksAboutGit reports whether the verdict asks because the file decides what git executes.
func (v Verdict) AsksAboutGit() bool {
	return strings.Contains(v.Rule, " asks before a change to what git executes")
}

// ConditionFailed reports whether the call is blocked because a `when` could not be evaluated.
func (v Verdict) ConditionFailed() bool {
	return v.Action == block && strings.HasSuffix(v.Rule, ".when")
}

// AskingRule returns the block, gating or commands, in which a rule placed early enough can allow a call that the run's
// own policy asks about. key is the name or the index of the rule that asks, or "" for a default. block is "" if the
// question has another cause.
func (v Verdict) AskingRule() (block, key string) {
	rule, isOwn := strings.CutPrefix(v.Rule, v.Policy()+" ")
	if !isOwn || v.Action != approve || strings.HasPrefix(v.Rule, v1alpha1.ClusterToolPolicyKind) {
		return "", ""
	}
	switch rule {
	case askingByDefault, "gating.default":
		return "gating", ""
	case "commands.default":
		return "commands", ""
	}
	if block, key, found := strings.Cut(strings.TrimSuffix(rule, "]"), ".rules["); found {
		return block, key
	}
	return "", ""
}

package conversation

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// Usage returns the totals so far.
func (c *Conversation) Usage() v1alpha1.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

func (c *Conversation) countTurn(e journal.Entry) {
	c.usage.Turns++
	c.usage.InputTokens += e.Usage.InputTokens
	c.usage.CachedInputTokens += e.Usage.CachedInputTokens
	c.usage.CacheWriteInputTokens += e.Usage.CacheWriteInputTokens
	c.usage.OutputTokens += e.Usage.OutputTokens
	c.usage.Spending = money.Of(c.usage.Spending).Add(money.OfTurn(e.Cost)).Spending()
	for range e.Calls {
		c.usage.ToolCalls++
	}
}

func (c *Conversation) countResult(call journal.Call, result journal.Entry) {
	if result.Reason == journal.Unanswered {
		c.usage.Unanswered++
	}
	switch {
	case call.Name == tool.RunCommand:
		c.noteCommand(call, result)
	case call.Name != tool.WriteFile && call.Name != tool.EditFile:
	case result.Reason == journal.Unanswered:
		c.state.UnansweredWrites = withPathOf(c.state.UnansweredWrites, call)
	case !result.IsError:
		c.state.Written = withPathOf(c.state.Written, call)
	}
}

func (c *Conversation) noteCommand(call journal.Call, result journal.Entry) {
	var args struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal([]byte(call.Arguments), &args) // a call that does not parse is neither asked about nor run
	switch at := slices.Index(c.state.UnansweredCommands, args.Command); {
	case at < 0 && result.Reason == journal.Unanswered:
		c.state.UnansweredCommands = append(c.state.UnansweredCommands, args.Command)
	case at >= 0 && !result.IsError:
		c.state.UnansweredCommands = slices.Delete(c.state.UnansweredCommands, at, at+1)
	}
}

// withPathOf adds the path of a file tool's call to paths, unless it is there.
func withPathOf(paths []string, call journal.Call) []string {
	var args struct {
		Path string `json:"path"`
	}
	_ = json.Unmarshal([]byte(call.Arguments), &args) // the call was parsed before it was judged
	name := strings.TrimPrefix(path.Clean(args.Path), workspace.Root+"/")
	if slices.Contains(paths, name) {
		return paths
	}
	return append(paths, name)
}

// applyVerdict counts the verdict on a call of the model's, unless it repeats the last, as in a new pod.
func (c *Conversation) applyVerdict(e journal.Entry) {
	action := v1alpha1.Action(e.Action)
	if last, isModels := c.verdicts[e.Call]; !isModels || action == last {
		return
	}
	c.verdicts[e.Call] = action
	countVerdict(&c.usage.Verdicts, action)
	c.countByRule(e.Rule, action, false)
	for _, line := range e.Audit {
		would, reason := policy.SplitAudit(line)
		c.countByRule(reason, would, true)
	}
}

// VerdictsByRule returns the totals so far, for the first rules to have given a verdict.
func (c *Conversation) VerdictsByRule() []v1alpha1.RuleVerdicts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.byRule)
}

func (c *Conversation) countByRule(reason string, action v1alpha1.Action, audit bool) {
	name, rule := policy.Cited(reason)
	i := slices.IndexFunc(c.byRule, func(r v1alpha1.RuleVerdicts) bool { return r.Policy == name && r.Rule == rule && r.Audit == audit })
	if i < 0 {
		if name == "" || len(c.byRule) >= v1alpha1.MaxRuleVerdicts {
			return
		}
		i, c.byRule = len(c.byRule), append(c.byRule, v1alpha1.RuleVerdicts{Policy: name, Rule: rule, Audit: audit})
	}
	countVerdict(&c.byRule[i].Verdicts, action)
}

func countVerdict(count *v1alpha1.Verdicts, action v1alpha1.Action) {
	switch action {
	case v1alpha1.ActionAllow:
		count.Allow++
	case v1alpha1.ActionApprove:
		count.Approve++
	case v1alpha1.ActionBlock:
		count.Block++
	}
}

package model

import "gatehouse.dev/gatehouse/internal/resource/provider"

const (
	noEffortLevel = "none"
	// minThinkingBudget is the smallest budget that the messages API accepts.
	minThinkingBudget = 1024
)

// thinkingBudgets maps each effort level to a budget of tokens, for models that have no effort levels.
var thinkingBudgets = map[string]int64{"minimal": minThinkingBudget, "low": 4096, "medium": 8192, "high": 16_000, "xhigh": 32_000, "max": 48_000}

// ThinkingBudget returns the tokens that stand for an effort level, or 0 if the level sets no budget.
func ThinkingBudget(level string) int64 { return thinkingBudgets[level] }

// effortFields holds every field that can set the reasoning effort. A request fills only those that its API and provider
// use.
type effortFields struct {
	ReasoningEffort string           `json:"reasoning_effort,omitempty"`
	Reasoning       *effortSetting   `json:"reasoning,omitempty"`
	OutputConfig    *effortSetting   `json:"output_config,omitempty"`
	Thinking        *thinkingSetting `json:"thinking,omitempty"`
	Template        *templateSetting `json:"chat_template_kwargs,omitempty"`
}

type effortSetting struct {
	Effort string `json:"effort"`
}

type thinkingSetting struct {
	Type   string `json:"type"`
	Budget int64  `json:"budget_tokens,omitempty"`
}

// templateSetting has the two variables that chat templates read.
type templateSetting struct {
	Thinks bool   `json:"enable_thinking"`
	Effort string `json:"reasoning_effort"`
}

func (t target) effort(limit int64, applied workarounds) effortFields {
	level := t.ReasoningEffort
	if applied.has(noEffort) {
		level = noEffortLevel
	}
	p := t.provider
	switch {
	case level == "":
		return effortFields{}
	case p.Effort == provider.EffortInTemplate:
		return effortFields{Template: &templateSetting{Thinks: level != noEffortLevel, Effort: level}}
	case p.API == provider.Messages:
		return messagesEffort(level, limit, applied)
	case p.API == provider.Responses, p.Effort == provider.EffortInObject:
		return effortFields{Reasoning: &effortSetting{Effort: level}}
	case p.Effort == provider.EffortWithSwitch && level == noEffortLevel:
		return effortFields{Thinking: &thinkingSetting{Type: "disabled"}}
	default:
		return effortFields{ReasoningEffort: level}
	}
}

func messagesEffort(level string, limit int64, applied workarounds) effortFields {
	switch {
	case level == noEffortLevel:
		return effortFields{Thinking: &thinkingSetting{Type: "disabled"}}
	case applied.has(thinkingBudget):
		// The budget is part of the limit, and must leave room for the reply.
		budget := max(minThinkingBudget, min(thinkingBudgets[level], limit*3/4))
		return effortFields{Thinking: &thinkingSetting{Type: "enabled", Budget: budget}}
	case level == "minimal": // this API has no such level
		level = "low"
	}
	return effortFields{Thinking: &thinkingSetting{Type: "adaptive"}, OutputConfig: &effortSetting{Effort: level}}
}

package model

import "gatehouse.dev/gatehouse/internal/resource/provider"

const (
	noEffortLevel = "none"
	// leastBudget is the smallest that the messages API takes.
	leastBudget = 1024
)

// thinkingBudgets are the tokens that stand for each effort, for a model that knows no efforts.
var thinkingBudgets = map[string]int64{"minimal": leastBudget, "low": 4096, "medium": 8192, "high": 16_000, "xhigh": 32_000, "max": 48_000}

// effortFields are all the ways to set the reasoning effort. A request has those of its API and provider.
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

func (t target) effort(limit int64, made concessions) effortFields {
	level := t.ReasoningEffort
	if made.has(noEffort) {
		level = noEffortLevel
	}
	switch p := t.provider; {
	case level == "":
		return effortFields{}
	case p.Effort == provider.EffortInTemplate:
		return effortFields{Template: &templateSetting{Thinks: level != noEffortLevel, Effort: level}}
	case p.API == provider.Messages:
		return messagesEffort(level, limit, made)
	case p.API == provider.Responses, p.Effort == provider.EffortInObject:
		return effortFields{Reasoning: &effortSetting{Effort: level}}
	case p.Effort == provider.EffortWithSwitch && level == noEffortLevel:
		return effortFields{Thinking: &thinkingSetting{Type: "disabled"}}
	default:
		return effortFields{ReasoningEffort: level}
	}
}

func messagesEffort(level string, limit int64, made concessions) effortFields {
	switch {
	case level == noEffortLevel:
		return effortFields{Thinking: &thinkingSetting{Type: "disabled"}}
	case made.has(thinkingBudget):
		// The budget is part of the limit, and must leave room for the reply.
		budget := max(leastBudget, min(thinkingBudgets[level], limit*3/4))
		return effortFields{Thinking: &thinkingSetting{Type: "enabled", Budget: budget}}
	case level == "minimal": // this API has no such level
		level = "low"
	}
	return effortFields{Thinking: &thinkingSetting{Type: "adaptive"}, OutputConfig: &effortSetting{Effort: level}}
}

package modelproxy

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
)

// minThinkingBudget is the smallest budget that the messages API accepts.
const minThinkingBudget = 1024

// allowedBeta matches the betas that neither have the provider run anything nor change the price.
var allowedBeta = regexp.MustCompile(`^(claude-code|interleaved-thinking|redact-thinking|adaptive-thinking|thinking-token-count|` +
	`thinking-display-updates|context-management|effort|structured-outputs|fine-grained-tool-streaming|mid-conversation-system)-[0-9-]{8,10}$`)

// maxBetas keeps the header short.
const maxBetas = 16

// messagesAPI is Anthropic's API.
type messagesAPI struct{}

func (messagesAPI) path() string { return "/v1/messages" }

func (messagesAPI) fields() fields {
	// A longer ttl has a higher price.
	cache := byType("", map[string]fields{"ephemeral": {}})
	inline := fields{"media_type": scalar, "data": scalar}
	source := byType("", map[string]fields{"base64": inline, "text": inline})
	media := map[string]fields{
		"text":     {"text": scalar, "cache_control": cache},
		"image":    {"source": source, "cache_control": cache},
		"document": {"source": source, "title": scalar, "context": scalar, "cache_control": cache},
	}
	content := scalarOr(listOf(byType("", media)))
	blocks := map[string]fields{
		"thinking":          {"thinking": scalar, "signature": scalar},
		"redacted_thinking": {"data": scalar},
		"tool_use":          {"id": scalar, "name": scalar, "input": verbatim, "cache_control": cache},
		"tool_result":       {"tool_use_id": scalar, "is_error": scalar, "content": content, "cache_control": cache},
	}
	maps.Copy(blocks, media)
	amount := scalarOr(objectOf(fields{"type": scalar, "value": scalar}))

	return fields{
		"model": scalar, "stream": scalar, "max_tokens": scalar, "temperature": scalar, "top_p": scalar, "top_k": scalar,
		"stop_sequences": listOf(scalar), "cache_control": cache, "system": content,
		"messages": listOf(objectOf(fields{"role": scalar, "content": scalarOr(listOf(byType("", blocks)))})),
		"tools": listOf(byType("custom", map[string]fields{"custom": {
			"name": scalar, "description": scalar, "input_schema": verbatim, "strict": scalar, "cache_control": cache,
		}})),
		"tool_choice": objectOf(fields{"type": oneOf("auto", "any", "tool", "none"), "name": scalar, "disable_parallel_tool_use": scalar}),
		"thinking":    objectOf(fields{"type": scalar, "budget_tokens": scalar, "display": scalar}),
		"output_config": objectOf(fields{
			"effort": scalar, "format": byType("", map[string]fields{"json_schema": {"schema": verbatim}}),
		}),
		// Compaction by the provider is left out, as a reply's usage does not include it.
		"context_management": objectOf(fields{"edits": listOf(byType("", map[string]fields{
			"clear_thinking_20251015": {"keep": amount},
			"clear_tool_uses_20250919": {
				"keep": amount, "trigger": amount, "clear_at_least": amount,
				"exclude_tools": listOf(scalar), "clear_tool_inputs": scalarOr(listOf(scalar)),
			},
		}))}),
		"metadata": nil, "service_tier": nil, "speed": nil,
	}
}

func (messagesAPI) adjust(req *request, settings v1alpha1.Model, header http.Header) {
	req.applySettings(settings, "max_tokens")
	lowerBudget(req, settings)
	fitThinking(req, settings)
	for beta := range strings.SplitSeq(strings.Join(header.Values("Anthropic-Beta"), ","), ",") {
		beta = strings.TrimSpace(beta)
		if len(req.betas) < maxBetas && allowedBeta.MatchString(beta) && !slices.Contains(req.betas, beta) {
			req.betas = append(req.betas, beta)
		}
	}
}

// lowerBudget applies the run's effort to a model that has no effort levels. Claude Code gives it the largest budget at any effort.
func lowerBudget(req *request, settings v1alpha1.Model) {
	if budget := model.ThinkingBudget(string(settings.ReasoningEffort)); budget > 0 && req.get("thinking").Get("budget_tokens").Int() > budget {
		req.fields["thinking"] = fmt.Appendf(nil, `{"type":"enabled","budget_tokens":%d}`, budget)
	}
}

// fitThinking changes the harness's thinking where the provider would refuse it together with the run's settings.
func fitThinking(req *request, settings v1alpha1.Model) {
	thinking, limit := req.get("thinking"), req.get("max_tokens").Int()
	if !thinking.Exists() || thinking.Get("type").Str == "disabled" {
		return
	}
	overLimit := settings.MaxOutputTokens > 0 && thinking.Get("budget_tokens").Int() >= limit
	// A model that thinks takes only the temperature 1. If the run asks for both, the provider's error says so.
	wantsThinking := settings.ReasoningEffort != "" && settings.ReasoningEffort != "none"
	wrongTemperature := settings.Temperature != nil && *settings.Temperature != 1 && !wantsThinking
	switch {
	case wrongTemperature, overLimit && limit <= minThinkingBudget:
		delete(req.fields, "thinking")
		delete(req.fields, "context_management") // Its clear_thinking is refused without thinking.
	case overLimit:
		req.fields["thinking"] = fmt.Appendf(nil, `{"type":"enabled","budget_tokens":%d}`, max(minThinkingBudget, limit*3/4))
	}
}

func (messagesAPI) describe(req *request) Request {
	seen := Request{Texts: userTexts(req.get("messages"))}
	for _, tool := range req.get("tools").ForEach {
		seen.Tools = append(seen.Tools, tool.Get("name").Str)
	}
	return seen
}

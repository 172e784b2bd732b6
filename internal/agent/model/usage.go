package model

import (
	"strconv"

	"github.com/tidwall/gjson"
)

// openAIUsage reads the usage of chat completions or of Responses, which name the input and output counts differently.
func openAIUsage(usage gjson.Result, inputName, outputName string) Usage {
	input := max(usage.Get(inputName).Int(), 0)
	details := inputName + "_details."
	cached := min(input, largest(usage, details+"cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens"))
	written := min(input-cached, largest(usage, details+"cache_write_tokens", details+"cache_creation_tokens", "cache_creation_input_tokens"))
	// xAI and Gemini count reasoning tokens only in the total.
	output := max(largest(usage, outputName), largest(usage, "total_tokens")-input)
	return Usage{InputTokens: input, CachedInputTokens: cached, CacheWriteInputTokens: written, OutputTokens: output}
}

// largest returns the greatest count under any of the names, or zero.
func largest(usage gjson.Result, names ...string) (count int64) {
	for _, name := range names {
		count = max(count, usage.Get(name).Int())
	}
	return count
}

// reportedCost returns the cost that OpenRouter, xAI and some gateways report for a request, or "".
func reportedCost(usage gjson.Result) string {
	isAmount := func(value gjson.Result) bool { return value.Type == gjson.Number && value.Num >= 0 }
	cost, ticks := usage.Get("cost"), usage.Get("cost_in_usd_ticks")
	switch {
	case usage.Get("is_byok").Bool(): // With the user's own provider key, the cost is only OpenRouter's fee.
		return ""
	case isAmount(cost):
		return cost.Raw
	case isAmount(ticks):
		return strconv.FormatInt(ticks.Int(), 10) + "e-10"
	default:
		return ""
	}
}

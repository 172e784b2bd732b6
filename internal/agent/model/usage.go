package model

import (
	"strconv"

	"github.com/tidwall/gjson"
)

// openAIUsage reads the usage of either of OpenAI's APIs, which give input and output other names.
func openAIUsage(usage gjson.Result, inputName, outputName string) Usage {
	input := max(usage.Get(inputName).Int(), 0)
	details := inputName + "_details."
	cached := min(input, largest(usage, details+"cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens"))
	written := min(input-cached, largest(usage, details+"cache_write_tokens", details+"cache_creation_tokens", "cache_creation_input_tokens"))
	// xAI and Gemini count reasoning in the total alone.
	output := max(largest(usage, outputName), largest(usage, "total_tokens")-input)
	return Usage{InputTokens: input, CachedInputTokens: cached, CacheWriteInputTokens: written, OutputTokens: output}
}

// largest is the greatest of the counts that servers give under these names, or zero.
func largest(usage gjson.Result, names ...string) (count int64) {
	for _, name := range names {
		count = max(count, usage.Get(name).Int())
	}
	return count
}

// reportedCost is what OpenRouter, xAI and some gateways say that a request cost.
func reportedCost(usage gjson.Result) string {
	isAmount := func(value gjson.Result) bool { return value.Type == gjson.Number && value.Num >= 0 }
	switch cost, ticks := usage.Get("cost"), usage.Get("cost_in_usd_ticks"); {
	case usage.Get("is_byok").Bool(): // the cost is then only the router's fee
		return ""
	case isAmount(cost):
		return cost.Raw
	case isAmount(ticks):
		return strconv.FormatInt(ticks.Int(), 10) + "e-10"
	default:
		return ""
	}
}

package model

import "gatehouse.dev/gatehouse/internal/resource/provider"

// The messages API requires an output limit, and thinking counts towards the limit. Every current Claude allows 64,000.
const (
	defaultLimit         = 32_000
	defaultLimitAtEffort = 64_000
	// smallLimit suits older models, and models from other vendors.
	smallLimit = 8192
)

// ReservedOutput returns the output limit that the client sends to a model with this context window, or zero if it sends
// none. Most servers count the limit against the window.
func (c *Client) ReservedOutput(window int64) int64 {
	t := c.target
	if t.MaxOutputTokens > 0 || t.provider.API != provider.Messages {
		return t.MaxOutputTokens
	}
	limit, share := int64(defaultLimit), window/4
	if t.ReasoningEffort == "xhigh" || t.ReasoningEffort == "max" {
		limit, share = defaultLimitAtEffort, window/2
	}
	if window > 0 {
		limit = min(limit, share)
	}
	return t.outputLimit(limit, workarounds(c.workarounds.Load()))
}

func (t target) outputLimit(limit int64, applied workarounds) int64 {
	if applied.has(smallerLimit) {
		return min(limit, smallLimit)
	}
	return limit
}

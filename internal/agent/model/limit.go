package model

import "gatehouse.dev/gatehouse/internal/resource/provider"

// The messages API demands an output limit, and thinking counts towards it. Every current Claude allows 64,000.
const (
	defaultLimit         = 32_000
	defaultLimitAtEffort = 64_000
	// smallLimit suits older models, and those of other makers.
	smallLimit = 8192
)

// ReservedOutput is the output limit of a request to a model with this window, or zero if it has
// none. Most servers count it against the window.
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
	return t.concededLimit(limit, concessions(c.conceded.Load()))
}

func (t target) concededLimit(limit int64, made concessions) int64 {
	if made.has(smallerLimit) {
		return min(limit, smallLimit)
	}
	return limit
}

package model

import "slices"

// cacheControl asks Anthropic's models to cache a request up to and including the block that carries it.
type cacheControl struct {
	Type string `json:"type"`
}

func cacheControlIf(marked bool) *cacheControl {
	if !marked {
		return nil
	}
	return &cacheControl{Type: "ephemeral"}
}

// cacheBreakpoints returns the indexes of the last message of this request and of the previous request. The second is needed
// because the server looks back only 20 blocks from a breakpoint, which a turn with many calls exceeds. With the system
// prompt, that uses three of the four breakpoints allowed.
func cacheBreakpoints(messages []Message) []int {
	points := []int{len(messages) - 1}
	for i, m := range slices.Backward(messages) {
		if m.Role == Assistant {
			return append(points, i-1)
		}
	}
	return points
}

// textBlock is text that can carry a cache breakpoint, in chat completions or messages.
type textBlock struct {
	Type  string        `json:"type"`
	Text  string        `json:"text"`
	Cache *cacheControl `json:"cache_control,omitempty"`
}

func textBlocks(text string, marked bool) []textBlock {
	return []textBlock{{Type: "text", Text: text, Cache: cacheControlIf(marked)}}
}

package model

import "slices"

// cacheMark asks Anthropic's models to cache a request up to and including the block that has it.
type cacheMark struct {
	Type string `json:"type"`
}

func markIf(marked bool) *cacheMark {
	if !marked {
		return nil
	}
	return &cacheMark{Type: "ephemeral"}
}

// cachePoints finds the last message of this request and of the one before. The server looks back
// only 20 blocks from a mark, which a turn of many calls would exceed. With the mark on the
// instructions that makes three, of the four allowed.
func cachePoints(messages []Message) []int {
	points := []int{len(messages) - 1}
	for i, m := range slices.Backward(messages) {
		if m.Role == Assistant {
			return append(points, i-1)
		}
	}
	return points
}

// textBlock is text that can carry a mark, in either protocol.
type textBlock struct {
	Type  string     `json:"type"`
	Text  string     `json:"text"`
	Cache *cacheMark `json:"cache_control,omitempty"`
}

func textBlocks(text string, marked bool) []textBlock {
	return []textBlock{{Type: "text", Text: text, Cache: markIf(marked)}}
}

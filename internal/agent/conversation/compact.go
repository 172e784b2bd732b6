package conversation

import (
	"cmp"
	"slices"
	"sort"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// minWindow is the smallest context window that Lower tries.
const minWindow = 512

// Compaction returns the entry that shortens the next request. It reports false if the request fits, or cannot shrink.
func (c *Conversation) Compaction(f Frame) (journal.Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.plan(c.withForcedWindow(f))
}

// Lower returns a smaller context window after the server has refused a request as too long. stated is the limit that
// the server named, or 0. The request shrinks under the returned window. Lower returns 0 if the request cannot shrink.
func (c *Conversation) Lower(f Frame, stated int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	f = c.withForcedWindow(f)
	if 0 < stated && stated < f.Window {
		f.Window = stated
	} else {
		f.Window -= f.Window / 4
	}
	for ; f.Window >= minWindow; f.Window -= f.Window / 4 {
		if _, shrinks := c.plan(f); shrinks {
			return f.Window
		}
	}
	return 0
}

// PageBytes returns how long the result of each open call may be without being cut by the next compaction.
func (c *Conversation) PageBytes(f Frame) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Compaction leaves the latest turn half the room. A third, less 150 bytes for the call itself, is safely below that.
	share := int(c.calibration.room(c.withForcedWindow(f), c.history)) * bytesPerToken / 3 / max(1, len(c.state.Open))
	return min(max(share-150, stubBytes), maxPage)
}

// Window returns the given context window, or a lower one that the current model's server has forced.
func (c *Conversation) Window(given int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.withForcedWindow(Frame{Window: given}).Window
}

func (c *Conversation) withForcedWindow(f Frame) Frame {
	f.Window = min(f.Window, cmp.Or(c.forcedWindows[c.state.Model], f.Window))
	return f
}

// plan frees about half the room at once, as each compaction invalidates the server's prompt cache.
func (c *Conversation) plan(f Frame) (journal.Entry, bool) {
	h := c.history
	before := c.calibration.size(f, h)
	if before <= f.limit() {
		return journal.Entry{}, false
	}
	// A repository's instructions must not crowd out the work.
	var instructionBytes int
	if share := max(1, int(f.limit())*bytesPerToken/8); h.instructions.size() > share {
		instructionBytes, h.instructions.limit = share, share
	}
	shrink, summary := journal.Shrink{Dropped: h.dropped}, h.summary
	if room := c.calibration.room(f, h); estimate(len(h.summary))+tokens(h.messages) > room/2 {
		shrink, summary = h.fit(room)
	}
	short := h.compacted(shrink, summary)
	shrink.Instructions, shrink.Reasoning = instructionBytes, h.reasoningTurns()-short.reasoningTurns()
	shrink.Before, shrink.After = before, c.calibration.size(f, short)
	return journal.Entry{Type: journal.Compaction, Compaction: shrink, Text: summary}, shrink.After < before
}

// fit finds the mildest compaction that brings the history to about half of room. It also returns the new summary.
func (h history) fit(room int64) (journal.Shrink, string) {
	shrink, turns := journal.Shrink{Dropped: h.dropped}, h.turns()
	if len(turns) == 0 {
		return shrink, h.summary
	}
	summaryBytes := min(maxSummary, int(room)*bytesPerToken/8)
	older, latest := turns[:len(turns)-1], turns[len(turns)-1]

	// The model has not seen the latest results yet, so they are cut only if they alone are too long.
	if tokens(latest) > room/2 {
		shrink.Limit = longestWithin(latest, room/2)
		latest = cutAll(latest, shrink.Limit)
		if tokens(latest) > room*3/4 {
			shrink.Dropped = h.latest()
			return shrink, h.summaryUpTo(shrink.Dropped, int(room)*bytesPerToken/2)
		}
	}
	budget := max(room/2-tokens(latest), room/4)

	sizes, total := make([]int64, len(older)), estimate(len(h.summary))
	for i, turn := range older {
		sizes[i] = tokens(turn)
		total += sizes[i]
	}
	// Older turns are stubbed before any is dropped. Recent turns stay whole, as the model is still working with them.
	recent := len(older)
	for spared := int64(0); recent > 0 && spared+sizes[recent-1] <= budget/2; recent-- {
		spared += sizes[recent-1]
	}
	for i := 0; i < recent && total > budget; i++ {
		stubs := tokens(cutAll(older[i], stubBytes))
		total, sizes[i], shrink.Stubbed = total-sizes[i]+stubs, stubs, older[i][0].turn
	}
	if total > budget {
		total += estimate(summaryBytes) - estimate(len(h.summary))
	}
	for i := 0; i < len(older) && total > budget; i++ {
		total, shrink.Dropped = total-sizes[i], max(shrink.Dropped, older[i][0].turn)
	}
	return shrink, h.summaryUpTo(shrink.Dropped, summaryBytes)
}

// longestWithin returns the largest length to which each text can be cut so that the messages fit a budget.
func longestWithin(messages []message, budget int64) int {
	tooLong := func(extra int) bool { return tokens(cutAll(messages, stubBytes+extra+1)) > budget }
	return stubBytes + sort.Search(int(budget)*bytesPerToken, tooLong)
}

func cutAll(messages []message, limit int) []message {
	short := slices.Clone(messages)
	for i, m := range short {
		short[i] = m.cut(limit)
	}
	return short
}

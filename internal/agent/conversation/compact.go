package conversation

import (
	"cmp"
	"slices"
	"sort"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// leastWindow is where lowering a context window ends.
const leastWindow = 512

// Compaction returns the entry that makes the next request fit its frame, if it would not and can shrink.
func (c *Conversation) Compaction(f Frame) (journal.Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.plan(c.believed(f))
}

// Lower returns a smaller context window for the current model, whose server refused a request as too
// long and may have stated its limit. Under that window the request shrinks. It is 0 if nothing can.
func (c *Conversation) Lower(f Frame, stated int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f = c.believed(f); 0 < stated && stated < f.Window {
		f.Window = stated
	} else {
		f.Window -= f.Window / 4
	}
	for ; f.Window >= leastWindow; f.Window -= f.Window / 4 {
		if _, shrinks := c.plan(f); shrinks {
			return f.Window
		}
	}
	return 0
}

// PageBytes is how long each result of the open calls may be, and not be cut to fit the frame.
func (c *Conversation) PageBytes(f Frame) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The latest turn is sure of half the room. This is a third, less what a call itself takes.
	share := int(c.gauge.room(c.believed(f), c.window)) * bytesPerToken / 3 / max(1, len(c.state.Open))
	return min(max(share-150, stubBytes), maxPage)
}

// Window is the current model's context window, which its server may have forced below the one given.
func (c *Conversation) Window(given int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.believed(Frame{Window: given}).Window
}

func (c *Conversation) believed(f Frame) Frame {
	f.Window = min(f.Window, cmp.Or(c.lowered[c.state.Model], f.Window))
	return f
}

// plan frees about half the room at once, since each compaction costs the server's cache of the prefix.
func (c *Conversation) plan(f Frame) (journal.Entry, bool) {
	w := c.window
	before := c.gauge.size(f, w)
	if before <= f.limit() {
		return journal.Entry{}, false
	}
	// A repository's instructions must not crowd out the work.
	var instructionBytes int
	if share := max(1, int(f.limit())*bytesPerToken/8); w.instructions.size() > share {
		instructionBytes, w.instructions.limit = share, share
	}
	how, digest := journal.Shrink{Dropped: w.dropped}, w.digest
	if room := c.gauge.room(f, w); estimate(len(w.digest))+tokens(w.messages) > room/2 {
		how, digest = w.fit(room)
	}
	short := w.shrunk(how, digest)
	how.Instructions, how.Reasoning = instructionBytes, w.reasoningTurns()-short.reasoningTurns()
	how.Before, how.After = before, c.gauge.size(f, short)
	return journal.Entry{Type: journal.Compaction, Compaction: how, Text: digest}, how.After < before
}

// fit finds the least loss that brings the window to about half of room.
func (w window) fit(room int64) (journal.Shrink, string) {
	how, turns := journal.Shrink{Dropped: w.dropped}, w.turns()
	if len(turns) == 0 {
		return how, w.digest
	}
	digestBytes := min(maxDigest, int(room)*bytesPerToken/8)
	older, latest := turns[:len(turns)-1], turns[len(turns)-1]

	// The model has yet to see the latest results, so they are cut only if they alone are too many.
	if tokens(latest) > room/2 {
		how.Limit = longestWithin(latest, room/2)
		if latest = cutAll(latest, how.Limit); tokens(latest) > room*3/4 {
			how.Dropped = w.latest()
			return how, w.digestUpTo(how.Dropped, int(room)*bytesPerToken/2)
		}
	}
	budget := max(room/2-tokens(latest), room/4)

	sizes, total := make([]int64, len(older)), estimate(len(w.digest))
	for i, turn := range older {
		sizes[i] = tokens(turn)
		total += sizes[i]
	}
	// Stubs come first, but spare the recent turns, which the model is still working with.
	recent := len(older)
	for spared := int64(0); recent > 0 && spared+sizes[recent-1] <= budget/2; recent-- {
		spared += sizes[recent-1]
	}
	for i := 0; i < recent && total > budget; i++ {
		stubs := tokens(cutAll(older[i], stubBytes))
		total, sizes[i], how.Stubbed = total-sizes[i]+stubs, stubs, older[i][0].turn
	}
	if total > budget {
		total += estimate(digestBytes) - estimate(len(w.digest))
	}
	for i := 0; i < len(older) && total > budget; i++ {
		total, how.Dropped = total-sizes[i], max(how.Dropped, older[i][0].turn)
	}
	return how, w.digestUpTo(how.Dropped, digestBytes)
}

// longestWithin returns the most bytes that each text may keep, for the messages to fit a budget.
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

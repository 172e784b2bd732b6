// Package diff shows a change of text as a unified diff of limited size and cost.
//
// go-udiff does the comparison. This package adds the limits: alone, go-udiff takes about 900 MiB for one changed
// line among eight million.
package diff

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// maxBytes leaves room within 64 KiB for the remarks that follow a diff.
	maxBytes = 63 << 10
	// maxLines bounds the comparison, which takes memory for each line.
	maxLines = 100_000
)

// Change is a text before and after.
type Change struct {
	// From and To name the two sides. Remark is shown before the diff. Each of the three is a single line.
	From, To, Remark string
	Before, After    string
}

// String returns the diff as valid UTF-8 of at most 64 KiB. Remarks are in brackets, because no line of a diff starts with one.
func (c Change) String() string {
	hunks, cut := unified(c.Before, c.After)
	text := fmt.Sprintf("--- %s\n+++ %s\n%s", c.From, c.To, hunks)
	if c.Remark != "" {
		text = "[" + c.Remark + "]\n" + text
	}
	var remarks string
	if !utf8.ValidString(text) {
		text, remarks = strings.ToValidUTF8(text, "\uFFFD"), "[Bytes that are not UTF-8 are shown as \uFFFD.]\n"
	}
	if len(text) > maxBytes {
		text, cut = strings.TrimSuffix(strings.ToValidUTF8(text[:maxBytes], ""), "\n")+"\n", true
	}
	if cut {
		remarks += fmt.Sprintf("[Cut: the change is too large to show whole, and goes on. The new content has %d bytes.]\n", len(c.After))
	}
	return text + remarks
}

// unified returns the hunks that turn before into after or, if cut, only their beginning.
func unified(before, after string) (hunks string, cut bool) {
	if before == after {
		return "", false
	}
	head, tail := commonLines(before, after)
	skipped := strings.Count(before[:head], "\n")
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]
	if max(strings.Count(before, "\n"), strings.Count(after, "\n")) > maxLines {
		return replaced(before, after, skipped), true
	}
	diff, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return replaced(before, after, skipped), true
	}
	for _, hunk := range diff.Hunks {
		hunk.FromLine += skipped
		hunk.ToLine += skipped
	}
	return strings.TrimPrefix(diff.String(), "--- \n+++ \n"), false
}

// commonLines returns how many bytes at each end are whole lines that the diff needs neither as changes nor as context.
func commonLines(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	// The first step leaves the line that differs.
	start, end := a[:head], a[len(a)-tail:]
	for range 1 + udiff.DefaultContextLines {
		head = strings.LastIndexByte(start, '\n') + 1
		start = start[:max(head-1, 0)]
		_, end, _ = strings.Cut(end, "\n")
	}
	return head, len(end)
}

// replaced shows the beginning of before as removed and the beginning of after as added, without comparing the two.
func replaced(before, after string, skipped int) string {
	side := func(sign, text string) (span, lines string) {
		count := strings.Count(text, "\n")
		if text != "" && !strings.HasSuffix(text, "\n") {
			count++
		}
		span = fmt.Sprintf("%s%d,%d", sign, skipped+min(count, 1), count)
		var shown strings.Builder
		// This leaves room for the signs, and for the other side.
		const share = maxBytes / 5
		for line := range strings.Lines(strings.ToValidUTF8(text[:min(len(text), share)], "\uFFFD")) {
			shown.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
		}
		if len(text) > share {
			shown.WriteString("[More such lines follow.]\n")
		}
		return span, shown.String()
	}
	from, removed := side("-", before)
	to, added := side("+", after)
	return fmt.Sprintf("[Too many lines to compare, so they are shown as all replaced.]\n@@ %s %s @@\n%s%s", from, to, removed, added)
}

package conversation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	maxMatches        = 30
	matchesPerPassage = 3
	excerptBefore     = 80
	excerptBytes      = 240
)

// Search returns excerpts of the passages that hold all of a query's words, in any letter case, oldest first.
func (r Recall) Search(query string) (string, error) {
	words := strings.Fields(strings.ToLower(query))
	var lines []string
	size, omitted := 0, 0
	var cursor cursor
	for p, err := range passages(r.Journal.All()) {
		if err != nil {
			return "", err
		}
		offset := cursor.advance(p)
		if cursor.skip[p.ref] {
			continue
		}
		for _, at := range p.matches(words) {
			// A result repeats a part of the whole output, so it is skipped once the whole output has matched.
			cursor.skip[p.ref] = p.label == labelWhole
			line := excerpt(p, offset, at)
			size += len(line) + 1
			if len(lines) > 0 && (len(lines) == maxMatches || size > r.PageBytes) {
				omitted++
			} else {
				lines = append(lines, line)
			}
		}
	}
	switch {
	case len(lines) == 0:
		return "Nothing in this run matches.", nil
	case omitted > 0:
		lines = append(lines, fmt.Sprintf("[Cut: %d later matches. Add words to narrow the search.]", omitted))
	}
	return strings.Join(lines, "\n"), nil
}

// cursor tracks a search's position within one turn.
type cursor struct {
	turn int
	// lengths has, for each ref, how many bytes Page would return for the passages so far.
	lengths map[string]int
	// skip has the calls whose text only repeats other passages.
	skip map[string]bool
}

// advance moves past a passage, and returns the offset of the passage's text in the output of Page.
func (c *cursor) advance(p passage) int {
	if c.lengths == nil || p.turn != c.turn {
		*c = cursor{turn: p.turn, lengths: map[string]int{}, skip: map[string]bool{}}
	}
	if name, _, _ := strings.Cut(p.text, " "); p.label == labelCall && (name == tool.SearchHistory || name == tool.ReadTurn) {
		c.skip[p.ref] = true
	}
	offset := c.lengths[p.ref] + len(p.heading())
	for _, ref := range slices.Compact([]string{p.ref, strconv.Itoa(p.turn)}) {
		c.lengths[ref] += len(p.heading()) + len(p.text) + len(separator)
	}
	return offset
}

// matches searches a call's arguments with their JSON escapes decoded, and any other passage as it is.
func (p passage) matches(words []string) []int {
	if p.label == labelCall {
		if plain := unescape(p.text); len(plain.shifts) > 0 {
			if places := matches(plain.text, words); places != nil {
				for i, at := range places {
					places[i] = plain.origin(at)
				}
				return places
			}
		}
	}
	return matches(p.text, words)
}

// matches returns the approximate offsets of the lines that have all the words. If the words are on different
// lines, it returns the offset of the first word.
func matches(text string, words []string) (places []int) {
	hasAll := func(s string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(s, word) })
	}
	if len(words) == 0 || !hasAll(strings.ToLower(text)) {
		return nil
	}
	start, first, phrase := 0, -1, strings.Join(words, " ")
	for line := range strings.Lines(text) { // Lowering can change a letter's length, so offsets are taken per line.
		lower := strings.ToLower(line)
		if i := strings.Index(lower, words[0]); i >= 0 {
			at := start + min(max(i, strings.Index(lower, phrase)), len(line))
			if first < 0 {
				first = at
			}
			if hasAll(lower) && (places == nil || at >= places[len(places)-1]+excerptBytes-excerptBefore) {
				places = append(places, at)
				if len(places) == matchesPerPassage {
					break
				}
			}
		}
		start += len(line)
	}
	if places == nil {
		return []int{first}
	}
	return places
}

func excerpt(p passage, offset, at int) string {
	start := max(0, at-excerptBefore)
	words := strings.Fields(strings.ToValidUTF8(p.text[start:min(len(p.text), start+excerptBytes)], ""))
	label := p.label
	if start > 0 {
		label += fmt.Sprintf(" at offset %d", offset+start)
	}
	return fmt.Sprintf("[%s] %s: %s", p.ref, label, strings.Join(words, " "))
}

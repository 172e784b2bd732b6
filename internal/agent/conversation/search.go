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
		if cursor.passOver[p.ref] {
			continue
		}
		for _, at := range p.matches(words) {
			// A result is a part of its whole output, and would show the same again.
			cursor.passOver[p.ref] = p.label == wholeOutput
			line := excerpt(p, offset, at)
			if size += len(line) + 1; len(lines) > 0 && (len(lines) == maxMatches || size > r.PageBytes) {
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

// cursor follows a search through the passages of a turn.
type cursor struct {
	turn int
	// lengths has how many bytes Page has given so far for each ref.
	lengths map[string]int
	// passOver has the calls that only repeat other passages.
	passOver map[string]bool
}

// advance returns the offset at which Page has the passage's text.
func (c *cursor) advance(p passage) int {
	if c.lengths == nil || p.turn != c.turn {
		*c = cursor{turn: p.turn, lengths: map[string]int{}, passOver: map[string]bool{}}
	}
	if name, _, _ := strings.Cut(p.text, " "); p.label == aCall && (name == tool.SearchHistory || name == tool.ReadTurn) {
		c.passOver[p.ref] = true
	}
	offset := c.lengths[p.ref] + len(p.heading())
	for _, ref := range slices.Compact([]string{p.ref, strconv.Itoa(p.turn)}) {
		c.lengths[ref] += len(p.heading()) + len(p.text) + len(separator)
	}
	return offset
}

// matches also looks for the words in what a call's arguments stand for, as JSON escapes quotes and more.
func (p passage) matches(words []string) []int {
	if p.label == aCall {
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

// matches returns about where a text has all the words on one line, or else has the first of them.
func matches(text string, words []string) (places []int) {
	hasAll := func(s string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(s, word) })
	}
	if len(words) == 0 || !hasAll(strings.ToLower(text)) {
		return nil
	}
	start, first, phrase := 0, -1, strings.Join(words, " ")
	for line := range strings.Lines(text) { // line by line, as a letter's length can change with its case
		lower := strings.ToLower(line)
		if i := strings.Index(lower, words[0]); i >= 0 {
			at := start + min(max(i, strings.Index(lower, phrase)), len(line))
			if first < 0 {
				first = at
			}
			if hasAll(lower) && (places == nil || at >= places[len(places)-1]+excerptBytes-excerptBefore) {
				if places = append(places, at); len(places) == matchesPerPassage {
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

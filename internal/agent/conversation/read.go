package conversation

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxPage = 60 << 10
	// shortText is how much of each text an outline shows.
	shortText = 2000
)

// Recall searches and reads the whole conversation in the journal, including the turns that compaction has dropped.
type Recall struct {
	Journal *journal.Journal
	// PageBytes bounds each result, apart from a last line that says how to read more.
	PageBytes int
}

// ErrNoSuchRef is returned for a ref that names no turn or call.
var ErrNoSuchRef = errors.New("there is no such turn or call")

// Outline returns the beginning of each text of a turn or a call.
func (r Recall) Outline(ref string) (string, error) {
	var parts []string
	left, cut := r.PageBytes, false
	err := r.each(ref, func(p passage) {
		keep := min(shortText, left-len(p.heading()))
		if p.label == labelWhole || keep <= 0 {
			cut = true
			return
		}
		part := p.heading() + text.Cut(p.text, keep)
		parts, left, cut = append(parts, part), left-len(part)-len(separator), cut || len(p.text) > keep
	})
	if cut {
		parts = append(parts, "[For all of it, use full: true.]")
	}
	return strings.Join(parts, separator), err
}

// Page returns the texts of a turn or a call from a byte offset, and says where the next page begins.
func (r Recall) Page(ref string, offset int64) (string, error) {
	var page []byte
	var total int64
	add := func(s string) {
		// A few extra bytes are kept, to find out whether the page ends inside a character.
		if skip := max(0, offset-total); skip < int64(len(s)) {
			s := s[skip:]
			page = append(page, s[:min(len(s), r.PageBytes+utf8.UTFMax-len(page))]...)
		}
		total += int64(len(s))
	}
	err := r.each(ref, func(p passage) {
		if total > 0 {
			add(separator)
		}
		add(p.heading())
		add(p.text)
	})
	switch {
	case err != nil:
		return "", err
	case offset >= total:
		return fmt.Sprintf("[Nothing is left at offset %d: there are %d bytes.]", offset, total), nil
	case len(page) <= r.PageBytes:
		return strings.ToValidUTF8(string(page), ""), nil
	}
	end := r.PageBytes
	for end > 1 && !utf8.RuneStart(page[end]) {
		end--
	}
	return fmt.Sprintf("%s\n[Go on with offset: %d, of %d bytes.]", strings.ToValidUTF8(string(page[:end]), ""), offset+int64(end), total), nil
}

// each visits the passages of a call, or of a turn and its calls.
func (r Recall) each(ref string, visit func(passage)) error {
	number, _, isCall := strings.Cut(ref, ".")
	turn, err := strconv.Atoi(number)
	if err != nil {
		return ErrNoSuchRef
	}
	missing := ErrNoSuchRef
	for p, err := range passages(r.Journal.OfTurn(turn)) {
		if err != nil {
			return err
		}
		if !isCall || p.ref == ref {
			missing = nil
			visit(p)
		}
	}
	return missing
}

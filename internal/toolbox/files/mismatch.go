package files

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxListedLines = 10
	// minNearBytes is how much of old_text must occur in a file for the error to point to that place.
	minNearBytes = 4
)

// ambiguous returns the error for an Old that occurs several times, with the lines at which it occurs.
func (r Replacement) ambiguous(text string, count int) error {
	const advice = "include more of the text around it, or set replace_all"
	if r.HideContent {
		return fmt.Errorf("old_text occurs %d times; %s", count, advice)
	}
	var lines []string
	for number := 1; len(lines) <= maxListedLines; number++ {
		at := strings.Index(text, r.Old)
		if at < 0 {
			break
		}
		number += strings.Count(text[:at], "\n")
		lines = append(lines, strconv.Itoa(number))
		_, text, _ = strings.Cut(text[at:], "\n")
	}
	where := "lines"
	switch {
	case len(lines) == 1:
		where = "line"
	case len(lines) > maxListedLines:
		lines[maxListedLines] = "and more"
	}
	return fmt.Errorf("old_text occurs %d times, at %s %s; %s", max(count, min(len(lines), maxListedLines)), where, strings.Join(lines, ", "), advice)
}

// notFound returns the error for an Old that does not occur, with the most similar place in text.
func (r Replacement) notFound(text string) error {
	const advice = "read the file and copy the text exactly, with its white space"
	if !r.HideContent {
		if hint := nearest(text, r.Old); hint != "" {
			return fmt.Errorf("old_text was not found; %s. %s", advice, hint)
		}
	}
	if !r.HideContent && !isASCII(r.Old) && !utf8.ValidString(text) {
		return errors.New("old_text was not found; the file is not UTF-8, so keep old_text to ASCII, or first convert it with " + convertAdvice)
	}
	return errors.New("old_text was not found; " + advice)
}

// nearest describes where text has the longest prefix or suffix of old, ignoring white space.
func nearest(text, old string) string {
	have, want := withoutSpace(text), withoutSpace(old)
	if at := strings.Index(have, want); at >= 0 && want != "" {
		start, end := offsetWithSpace(text, at), offsetWithSpace(text, at+len(want)-1)+1
		// Quote the first line that differs. That is the very first line if its indentation differs.
		rest, differs := strings.TrimLeftFunc(old, isSpace), start
		for differs < end && differs-start < len(rest) && text[differs] == rest[differs-start] {
			differs++
		}
		if !strings.HasSuffix(text[:start], old[:len(old)-len(rest)]) {
			differs = start
		}
		return fmt.Sprintf("The text from line %d on differs from it only in white space. %s", lineAt(text, start), quoteLine(text, differs))
	}
	head := sort.Search(len(want), func(n int) bool { return !strings.Contains(have, want[:n+1]) })
	tail := sort.Search(len(want), func(n int) bool { return !strings.Contains(have, want[len(want)-n-1:]) })
	switch {
	case max(head, tail) < max(minNearBytes, min(len(want)/4, 8*minNearBytes)):
		return ""
	case head >= tail:
		at := strings.Index(have, want[:head])
		return fmt.Sprintf("Its beginning is at line %d, but then the file differs. %s",
			lineAt(text, offsetWithSpace(text, at)), quoteLine(text, offsetWithSpace(text, min(at+head, len(have)-1))))
	}
	at := strings.Index(have, want[len(want)-tail:])
	return fmt.Sprintf("Its end is at line %d, but before that the file differs. %s",
		lineAt(text, offsetWithSpace(text, at+tail-1)), quoteLine(text, offsetWithSpace(text, max(at-1, 0))))
}

func isSpace(r rune) bool { return r < utf8.RuneSelf && unicode.IsSpace(r) }

func withoutSpace(text string) string {
	var kept strings.Builder
	kept.Grow(len(text))
	for word := range strings.FieldsFuncSeq(text, isSpace) {
		kept.WriteString(word)
	}
	return kept.String()
}

// offsetWithSpace converts an offset in withoutSpace(text) to an offset in text.
func offsetWithSpace(text string, offset int) int {
	for i := range len(text) {
		if !isSpace(rune(text[i])) {
			if offset == 0 {
				return i
			}
			offset--
		}
	}
	return len(text)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// quoteLine shows the line at an offset so that its white space can be seen.
func quoteLine(text string, offset int) string {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	line, _, _ := strings.Cut(text[start:], "\n")
	quoted := fmt.Sprintf("Line %d is %q.", lineAt(text, offset), excerpt(strings.NewReader(line), int64(len(line)), int64(offset-start)))
	if !utf8.ValidString(line) {
		quoted += " It has bytes that are not UTF-8, which old_text cannot match; leave them out of it."
	}
	return quoted
}

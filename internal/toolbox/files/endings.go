package files

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// maxComparedLines limits the diff that finds the unchanged lines of a file with mixed endings.
const maxComparedLines = 100_000

// The line endings that a text can have.
const (
	endsInLF   = "LF"
	endsInCRLF = "CRLF"
	endsInCR   = "CR"
	endsMixed  = "a mix of LF and CRLF"
)

// lineEndings returns the kind of line endings that text has, or "" if it has none.
func lineEndings(text string) string {
	switch all, crlf := strings.Count(text, "\n"), strings.Count(text, "\r\n"); {
	case all == 0 && strings.Contains(text, "\r"):
		return endsInCR
	case all == 0:
		return ""
	case crlf == 0:
		return endsInLF
	case crlf == all:
		return endsInCRLF
	}
	return endsMixed
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func toCR(text string) string { return strings.ReplaceAll(toLF(text), "\n", "\r") }

// withEndingsOf returns text with the line endings of before.
func withEndingsOf(before, text string) string {
	switch endings := lineEndings(before); endings {
	case "", lineEndings(text):
		return text
	case endsInLF:
		return toLF(text)
	case endsInCR:
		return toCR(text)
	case endsInCRLF:
		return strings.ReplaceAll(toLF(text), "\n", "\r\n")
	}
	return withMixedEndings(before, toLF(text))
}

// withMixedEndings keeps the ending of each unchanged line. A new line gets the ending of the line that it replaces or follows.
func withMixedEndings(before, text string) string {
	endings, plain := endingsOf(before), toLF(before)
	edits := []udiff.Edit{{End: len(plain), New: text}}
	if max(len(endings), strings.Count(text, "\n")) <= maxComparedLines {
		edits = udiff.Lines(plain, text)
	}
	var result strings.Builder
	// line is the number of the line of before that starts at offset.
	offset, line := 0, 0
	write := func(part string, replacedLines int) {
		last := max(0, min(line+replacedLines, len(endings))-1)
		writeLines(&result, part, func(i int) bool { return endings[min(line+i, last)] })
		line += replacedLines
	}
	for _, edit := range append(edits, udiff.Edit{Start: len(plain), End: len(plain)}) {
		same := plain[offset:edit.Start]
		write(same, strings.Count(same, "\n"))
		write(edit.New, strings.Count(plain[edit.Start:edit.End], "\n"))
		offset = edit.End
	}
	return result.String()
}

// writeLines writes text, which has LF endings. A line ends in CRLF instead if crlf is true for its index.
func writeLines(to *strings.Builder, text string, crlf func(line int) bool) {
	for line := 0; ; line++ {
		before, after, ended := strings.Cut(text, "\n")
		to.WriteString(before)
		if !ended {
			return
		}
		if crlf(line) {
			to.WriteByte('\r')
		}
		to.WriteByte('\n')
		text = after
	}
}

// endingsOf reports, for each line that has an ending, whether that ending is CRLF.
func endingsOf(content string) []bool {
	endings := make([]bool, 0, strings.Count(content, "\n"))
	for line := range strings.Lines(content) {
		if strings.HasSuffix(line, "\n") {
			endings = append(endings, strings.HasSuffix(line, "\r\n"))
		}
	}
	return endings
}

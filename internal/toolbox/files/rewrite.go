package files

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// maxComparedLines bounds the comparison by which the lines of a file of mixed endings keep theirs.
const maxComparedLines = 100_000

var errLosesCharacters = errors.New("is not UTF-8, so a rewrite would lose the characters that read_file shows as \uFFFD. " +
	"Use edit_file on its ASCII parts, or first convert it with " + convertAdvice + ". To discard all of its text, set verbatim and write no \uFFFD")

// Rewrite gives a file a new text, in the file's own line endings and with its byte order mark.
type Rewrite struct {
	Text string
	// Verbatim writes Text as it is.
	Verbatim bool
	// HideContent is set if the caller may not read the file. The result then tells nothing of what it held.
	HideContent bool
}

// apply returns the content that replaces the present one, and a remark if the caller would not expect it.
func (r Rewrite) apply(present []byte) (content, remark string, err error) {
	before := decode(present)
	if r.Text == "" || checkText(before) != nil {
		return r.Text, "", nil //nolint:nilerr // a binary file has no endings or mark to keep
	}
	// The caller has not seen such a file's characters, and may have dropped or guessed them.
	if !r.HideContent && !isUTF8(before, len(present) > maxEditBytes) && (!r.Verbatim || strings.ContainsRune(r.Text, utf8.RuneError)) {
		return "", "", errLosesCharacters
	}
	if r.Verbatim {
		return r.Text, "", nil
	}
	m, text := markOf(present), r.Text
	var kept []string
	if m != (mark{}) {
		text = strings.TrimPrefix(text, byteOrderMark)
	}
	if !strings.HasPrefix(r.Text, m.bytes) {
		kept = append(kept, "encoding ("+m.String()+")")
	}
	if ended := withEndingsOf(before, text); ended != text {
		text, kept = ended, append(kept, "line endings ("+lineEndings(before)+")")
	}
	if len(kept) > 0 && !r.HideContent {
		remark = " The file keeps its " + strings.Join(kept, " and its ") + "; to change that, set verbatim."
	}
	return m.encode(text), remark, nil
}

// The line endings that a text can have.
const (
	endsInLF   = "LF"
	endsInCRLF = "CRLF"
	endsInCR   = "CR"
	endsMixed  = "a mix of LF and CRLF"
)

// lineEndings returns "" for a text without any.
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

// withMixedEndings leaves each unchanged line its ending. A new line takes that of the line whose place
// it takes, or which it follows.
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

// writeLines writes a text that has LF alone, and ends in CRLF the lines, counted from 0, for which crlf is true.
func writeLines(to *strings.Builder, text string, crlf func(line int) bool) {
	for line := 0; ; line++ {
		before, after, ended := strings.Cut(text, "\n")
		if to.WriteString(before); !ended {
			return
		}
		if crlf(line) {
			to.WriteByte('\r')
		}
		to.WriteByte('\n')
		text = after
	}
}

package files

import (
	"errors"
	"strings"
	"unicode/utf8"
)

var (
	errMixesEncodings = errors.New("is not UTF-8, so new_text would mix two encodings in it; keep new_text to ASCII, " +
		"or change the file with a program that knows its encoding, or first convert it with " + convertAdvice)
	errSplitsCharacter = errors.New("is not UTF-8, and old_text occurs right after a \uFFFD, where it may be half of a character; " +
		"choose an old_text that starts elsewhere, or first convert the file with " + convertAdvice)
	errMalformed = errors.New("is not well-formed UTF-16, so an edit would change other parts of it; change it with a program")
)

// Replacement replaces the one occurrence of Old, or all of them.
type Replacement struct {
	Old, New string
	All      bool
	// HideContent is set if the caller may not read the file. An error then names no line of the file.
	HideContent bool
}

// apply returns the edited content of a file, in the file's encoding.
func (r Replacement) apply(data []byte) (edited string, count int, err error) {
	m, text := bomOf(data), decode(data)
	switch {
	case checkText(text) != nil:
		return "", 0, errBinary
	case len(data) > maxEditBytes:
		return "", 0, errTooLarge
	case m.encode(text) != string(data):
		return "", 0, errMalformed
	}
	if m != (bom{}) && len(r.Old) > len(byteOrderMark) {
		// A program's output may have shown the mark as a part of the first line.
		r.Old, r.New = strings.TrimPrefix(r.Old, byteOrderMark), strings.TrimPrefix(r.New, byteOrderMark)
	}
	edited, count, err = r.replace(text)
	if err != nil {
		return "", 0, err
	}
	switch {
	case utf8.ValidString(text):
	case !isASCII(r.New):
		return "", 0, errMixesEncodings
	case r.maySplitCharacter(text):
		return "", 0, errSplitsCharacter
	}
	return m.encode(edited), count, nil
}

// maySplitCharacter reports whether the edit changes a byte that follows one outside ASCII. In Shift-JIS,
// GBK and Big5, any byte from "@" up can be the second of a character, as the backslash is in 表.
func (r Replacement) maySplitCharacter(text string) bool {
	if r.Old[0] < '@' || strings.HasPrefix(r.New, r.Old[:1]) {
		return false
	}
	for before := range strings.SplitAfterSeq(toLF(text), toLF(r.Old)) {
		if before, found := strings.CutSuffix(before, toLF(r.Old)); found && before != "" && before[len(before)-1] >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

func (r Replacement) replace(content string) (edited string, count int, err error) {
	onlyEndings := r.Old != r.New && toCR(r.Old) == toCR(r.New)
	if lineEndings(content) == endsInCR && !onlyEndings {
		r.Old, r.New = toCR(r.Old), toCR(r.New)
	}
	// Models write \n whatever the file has, so all line endings match each other, unless the edit changes only the endings.
	text, literal := content, strings.HasSuffix(r.Old, "\r") || onlyEndings || !strings.Contains(content, "\n")
	if !literal {
		text, r.Old, r.New = toLF(content), toLF(r.Old), toLF(r.New)
	}
	count = strings.Count(text, r.Old)
	switch {
	case count == 0 || r.Old == "":
		return "", 0, r.notFound(text)
	case !r.All && strings.Index(text, r.Old) != strings.LastIndex(text, r.Old):
		// Count misses occurrences that overlap.
		return "", 0, r.ambiguous(text, max(count, 2))
	case len(text)+count*(len(r.New)-len(r.Old)) > maxEditBytes:
		return "", 0, errTooLarge
	case literal || len(text) == len(content):
		return strings.ReplaceAll(text, r.Old, r.New), count, nil
	}
	edited = r.keepingEndings(content, text)
	if len(edited) > maxEditBytes {
		return "", 0, errTooLarge
	}
	return edited, count, nil
}

// keepingEndings makes the replacement in text, which is content with LF endings, and then restores the ending
// of each line. A new line gets the ending of the line that it replaces, or into which it is inserted.
func (r Replacement) keepingEndings(content, text string) string {
	var edited strings.Builder
	edited.Grow(len(content))
	endings := endingsOf(content)
	oldLines, newLines, sameAtEnd := strings.Count(r.Old, "\n"), strings.Count(r.New, "\n"), strings.Count(commonSuffix(r.Old, r.New), "\n")
	lastLine := strings.Count(strings.TrimSuffix(r.Old, "\n"), "\n")
	for passed := 0; ; passed += oldLines {
		before, after, found := strings.Cut(text, r.Old)
		writeLines(&edited, before, func(line int) bool { return endings[passed+line] })
		if !found {
			return edited.String()
		}
		passed += strings.Count(before, "\n")
		writeLines(&edited, r.New, func(line int) bool {
			if fromEnd := newLines - line; fromEnd <= sameAtEnd {
				return endings[passed+oldLines-fromEnd]
			}
			return endings[min(passed+min(line, lastLine), len(endings)-1)]
		})
		text = after
	}
}

func commonSuffix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}

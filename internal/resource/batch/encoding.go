package batch

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding returns the one that itemsFrom.encoding names. With no name it leaves the bytes as they are.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a known encoding; use a name such as windows-1252, windows-1251, shift_jis, gbk or utf-16le", name)
	}
	return named, nil
}

// decode returns a file's text. Only a byte order mark overrides the named encoding; none is guessed.
func decode(data []byte, name string) (string, error) {
	named, err := Encoding(name)
	if err != nil {
		return "", err
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), data)
	if err != nil {
		return "", fmt.Errorf("decoding it: %w", err)
	}
	const fix = `save the file as UTF-8 (in Excel, "CSV UTF-8"), or create the batch with an itemsFrom.encoding`
	if at := bytes.IndexByte(content, 0); at >= 0 {
		return "", fmt.Errorf("line %d is not text, as in a workbook or in UTF-16 with no byte order mark; %s such as utf-16le", lineAt(string(content), at), fix)
	}
	// A decoder puts RuneError in place of the bytes that it cannot read.
	if at := bytes.IndexRune(content, utf8.RuneError); at >= 0 && (name != "" || !utf8.Valid(content)) {
		return "", fmt.Errorf("line %d is not %s; %s that names its own, such as windows-1252, windows-1251 or shift_jis",
			lineAt(string(content), at), cmp.Or(name, "UTF-8"), fix)
	}
	return string(content), nil
}

// lineAt returns the line, from 1, of an offset.
func lineAt(content string, offset int) int {
	return 1 + lineEnds(content[:offset])
}

// lineEnds counts those of Unix, of Windows, and of Excel's "CSV (Macintosh)".
func lineEnds(s string) int {
	return strings.Count(s, "\n") + strings.Count(s, "\r") - strings.Count(s, "\r\n")
}

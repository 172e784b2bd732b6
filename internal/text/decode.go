package text

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file that a user saved: UTF-8, or what the file's byte order mark names.
// Decode drops the mark, guesses no encoding, and refuses any other content.
func Decode(data []byte) (string, error) {
	content, err := DecodeAs(data, encoding.Nop, "UTF-8")
	if err != nil {
		return "", fmt.Errorf("%w; save the file as UTF-8, or as UTF-16 with a byte order mark", err)
	}
	return content, nil
}

// DecodeAs is Decode for a file whose encoding the user has named. A byte order mark overrides that encoding.
// The error gives the line and the cause, and the caller adds the fix.
func DecodeAs(data []byte, named encoding.Encoding, name string) (string, error) {
	content, _, err := transform.String(decoder(named), string(data))
	if err != nil {
		return "", fmt.Errorf("it is not %s: %w", name, err)
	}
	if at := strings.IndexByte(content, 0); at >= 0 {
		return "", fmt.Errorf("line %d is not text, as in a binary file or in UTF-16 with no byte order mark", LineAt(content, at))
	}
	// A decoder puts RuneError in place of the bytes that it cannot read, and encoding.Nop leaves them invalid.
	if at := strings.IndexRune(content, utf8.RuneError); at >= 0 && (named != encoding.Nop || !utf8.ValidString(content)) {
		return "", fmt.Errorf("line %d is not %s", LineAt(content, at), name)
	}
	return content, nil
}

// NewReader decodes a stream as its byte order mark says, and drops the mark. A stream without a mark passes
// unchanged. Unlike Decode, the reader refuses nothing, so the caller checks that the result is UTF-8.
func NewReader(r io.Reader) io.Reader { return NewReaderAs(r, encoding.Nop) }

// NewReaderAs is NewReader for a stream that is in the named encoding unless it has a byte order mark.
func NewReaderAs(r io.Reader, named encoding.Encoding) io.Reader {
	return transform.NewReader(r, decoder(named))
}

func decoder(unmarked encoding.Encoding) transform.Transformer {
	return unicode.BOMOverride(unmarked.NewDecoder())
}

// LineAt returns the number, from 1, of the line that holds an offset. A line ends with LF, CRLF or CR.
func LineAt(content string, offset int) int {
	before := content[:offset]
	return 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
}

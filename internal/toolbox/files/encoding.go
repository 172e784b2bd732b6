package files

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	// convertAdvice is the remedy for a file that is not UTF-8.
	convertAdvice = "iconv -f ENCODING -t UTF-8"
)

// decoding returns the text of a file: as its byte order mark says, and without one, its bytes as they are.
func decoding(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

func decode(content []byte) string {
	var text strings.Builder
	_, _ = io.Copy(&text, decoding(bytes.NewReader(content))) // What is malformed becomes U+FFFD, and is no error.
	return text.String()
}

// mark is a byte order mark, with the encoding in which text is written after it. The zero value is none.
type mark struct {
	bytes    string
	encoding encoding.Encoding
}

// marks serve only to write a file back as it was, as the decoder does not tell which one it met.
var marks = []mark{
	{byteOrderMark, encoding.Nop},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func markOf(content []byte) mark {
	for _, m := range marks {
		if bytes.HasPrefix(content, []byte(m.bytes)) {
			return m
		}
	}
	return mark{}
}

// encode is the inverse of decode, for a file that has this mark.
func (m mark) encode(text string) string {
	if m.encoding == nil {
		return text
	}
	encoded, _ := m.encoding.NewEncoder().String(text) // These encodings have every character.
	return m.bytes + encoded
}

func (m mark) String() string {
	switch m.bytes {
	case "":
		return "UTF-8"
	case byteOrderMark:
		return "UTF-8 with a byte order mark"
	}
	return "UTF-16 with a byte order mark"
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// isUTF8 is utf8.ValidString for a text that may have been cut short.
func isUTF8(text string, cut bool) bool {
	return utf8.ValidString(text) || cut && isUTF8Part([]byte(text))
}

// isUTF8Part is utf8.Valid for a part of a text, whose ends may lie within characters.
func isUTF8Part(part []byte) bool {
	for i := 1; i < utf8.UTFMax && len(part) > 0 && !utf8.RuneStart(part[0]); i++ {
		part = part[1:]
	}
	for i := len(part) - 1; i >= 0 && i > len(part)-utf8.UTFMax; i-- {
		if !utf8.FullRune(part[i:]) {
			return utf8.Valid(part[:i])
		}
	}
	return utf8.Valid(part)
}

// decodedFile reads the text of a file by offset. Going back before the last read decodes it anew.
type decodedFile struct {
	file   io.ReaderAt
	stream io.Reader
	// window is the text from start up to where stream is.
	window []byte
	start  int64
}

func (d *decodedFile) reset(file io.ReaderAt) {
	*d = decodedFile{file: file, stream: decoding(io.NewSectionReader(file, 0, math.MaxInt64)), window: d.window[:0]}
}

func (d *decodedFile) ReadAt(data []byte, offset int64) (int, error) {
	if offset < d.start {
		d.reset(d.file)
	}
	passed := min(offset-d.start, int64(len(d.window)))
	if _, err := io.CopyN(io.Discard, d.stream, offset-d.start-passed); err != nil {
		return 0, err
	}
	d.window, d.start = slices.Delete(d.window, 0, int(passed)), offset
	var err error
	if have := len(d.window); have < len(data) {
		var n int
		d.window = slices.Grow(d.window, len(data)-have)
		n, err = io.ReadFull(d.stream, d.window[have:len(data)])
		d.window = d.window[:have+n]
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return copy(data, d.window), err
}

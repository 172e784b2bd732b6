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

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	byteOrderMark = "\uFEFF"
	// convertAdvice is the remedy for a file that is not UTF-8.
	convertAdvice = "iconv -f ENCODING -t UTF-8"
)

// decode returns the text of a file, in the encoding that its byte order mark names. Content without a mark is unchanged.
func decode(content []byte) string {
	var decoded strings.Builder
	_, _ = io.Copy(&decoded, text.NewReader(bytes.NewReader(content))) // The reader refuses no content.
	return decoded.String()
}

// bom is a byte order mark, with the encoding that it names. The zero value is no mark.
type bom struct {
	bytes    string
	encoding encoding.Encoding
}

// boms serve only to write a file back as it was, because the decoder does not report which mark it found.
var boms = []bom{
	{byteOrderMark, encoding.Nop},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func bomOf(content []byte) bom {
	for _, m := range boms {
		if bytes.HasPrefix(content, []byte(m.bytes)) {
			return m
		}
	}
	return bom{}
}

// encode is the inverse of decode, for a file that has this mark.
func (m bom) encode(text string) string {
	if m.encoding == nil {
		return text
	}
	encoded, _ := m.encoding.NewEncoder().String(text) // These encodings have every character.
	return m.bytes + encoded
}

func (m bom) String() string {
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

// isUTF8 is utf8.ValidString for a text that, if cut is set, may end within a character.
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

// decodedFile is an io.ReaderAt for the decoded text of a file. A read before the previous one starts decoding again.
type decodedFile struct {
	file   io.ReaderAt
	stream io.Reader
	// window is the text from the offset start up to the position of stream.
	window []byte
	start  int64
}

func (d *decodedFile) reset(file io.ReaderAt) {
	*d = decodedFile{file: file, stream: text.NewReader(io.NewSectionReader(file, 0, math.MaxInt64)), window: d.window[:0]}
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

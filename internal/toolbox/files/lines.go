package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"gatehouse.dev/gatehouse/internal/text"
)

var (
	errBinary = errors.New("is a binary file, not text")
	// errBinaryLine ends the reading of a file at an overlong line with a NUL, which may be a sparse hole of any size.
	errBinaryLine = errors.New("holds binary data")
)

// sniffBytes is how far into a file a NUL marks it as binary.
const sniffBytes = 8 << 10

// checkText returns errBinary if the decoded start of a file has a NUL.
func checkText[T string | []byte](start T) error {
	if hasNUL([]byte(start[:min(len(start), sniffBytes)])) {
		return errBinary
	}
	return nil
}

func hasNUL(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

// line is a line of a file, or its beginning.
type line struct {
	number int
	// text includes the line ending, and is valid until the next line is read.
	text []byte
	cut  bool
}

// eachLine calls use with each line of a text file, cut to limit bytes, until use returns false.
// Its memory depends neither on the size of the file nor on the length of the lines.
func eachLine(ctx context.Context, file io.Reader, limit int, use func(line) bool) error {
	reader := bufio.NewReaderSize(text.NewReader(file), 2*sniffBytes)
	start, _ := reader.Peek(sniffBytes)
	if err := checkText(start); err != nil {
		return err
	}
	current := line{number: 1}
	for ctx.Err() == nil {
		piece, err := reader.ReadSlice('\n')
		room := limit - len(current.text)
		current.text = append(current.text, piece[:min(len(piece), room)]...)
		current.cut = current.cut || len(piece) > room
		switch {
		case current.cut && hasNUL(piece):
			return errBinaryLine
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(current.text) == 0 || !use(current):
			return nil
		}
		current = line{number: current.number + 1, text: current.text[:0]}
	}
	return context.Cause(ctx)
}

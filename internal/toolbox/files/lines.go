package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

var errBinary = errors.New("is a binary file, not text")

// sniffBytes is how far into a file a NUL marks it as binary.
const sniffBytes = 8 << 10

func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), sniffBytes)], 0) >= 0
}

// line is a line of a file, or its beginning.
type line struct {
	number int
	// text includes the line ending, and is valid until the next line is read.
	text []byte
	cut  bool
}

// eachLine hands use the lines of a text file, each cut to limit bytes, until it returns false.
// Its memory depends neither on the size of the file nor on the length of its lines.
func eachLine(ctx context.Context, file io.Reader, limit int, use func(line) bool) error {
	reader := bufio.NewReaderSize(file, 2*sniffBytes)
	if start, _ := reader.Peek(sniffBytes); isBinary(start) {
		return errBinary
	}
	current := line{number: 1}
	for ctx.Err() == nil {
		piece, err := reader.ReadSlice('\n')
		room := limit - len(current.text)
		current.text = append(current.text, piece[:min(len(piece), room)]...)
		current.cut = current.cut || len(piece) > room
		switch {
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

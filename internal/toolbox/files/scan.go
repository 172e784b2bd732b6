package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/prefilter"
)

const (
	// chunkBytes is small enough for a chunk to stay in the processor's cache.
	chunkBytes   = 128 << 10
	excerptBytes = 400
)

var newline = []byte("\n")

// scanner searches one file after another. Its memory depends neither on the size of a file nor on the length of a line.
type scanner struct {
	scope      Scope
	expression *regexp.Regexp
	filter     prefilter.Filter
	// checksUTF8 makes the scanner validate all text, and not only the lines that match.
	checksUTF8 bool

	buffer  [chunkBytes]byte
	decoded decodedFile
	// notUTF8 is set once invalid UTF-8 has been found in the current file.
	notUTF8 bool
}

func (s *scanner) scan(ctx context.Context, dir nofollow.Dir, n node, lines chan<- Line) error {
	file, err := dir.Open(n.Name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	s.notUTF8 = false
	err = s.scanFile(ctx, file, func(number int, text string) {
		line := s.scope.line(n, "")
		line.Text = fmt.Sprintf("%s:%d:%s", line.Text, number, text)
		lines <- line
	})
	if s.notUTF8 {
		lines <- s.scope.line(n, toolboxrpc.OmittedNotUTF8)
	}
	return err
}

func (s *scanner) scanFile(ctx context.Context, file io.ReaderAt, found func(number int, text string)) error {
	for offset, number := int64(0), 1; ctx.Err() == nil; {
		chunk, last, err := s.read(file, offset)
		// A file that starts with ASCII has no byte order mark, so skip the decoder and its extra copy.
		if offset == 0 && len(chunk) > 0 && chunk[0] >= utf8.RuneSelf {
			s.decoded.reset(file)
			file = &s.decoded
			chunk, last, err = s.read(file, offset)
		}
		if err == nil && offset == 0 {
			err = checkText(chunk)
		}
		if err != nil {
			return err
		}
		if last {
			s.scanLines(ctx, chunk, number, found)
			return nil
		}
		if whole := chunk[:bytes.LastIndexByte(chunk, '\n')+1]; len(whole) > 0 {
			s.scanLines(ctx, whole, number, found)
			offset, number = offset+int64(len(whole)), number+bytes.Count(whole, newline)
			continue
		}
		offset, err = s.scanLongLine(ctx, file, offset, func(text string) { found(number, text) })
		if err != nil {
			return fmt.Errorf("from line %d on, which %w", number, err)
		}
		number++
	}
	return ctx.Err()
}

func (s *scanner) read(file io.ReaderAt, offset int64) (chunk []byte, last bool, err error) {
	n, err := file.ReadAt(s.buffer[:], offset)
	if errors.Is(err, io.EOF) {
		return s.buffer[:n], true, nil
	}
	return s.buffer[:n], false, err
}

// scanLines searches whole lines, of which the first has the given number.
func (s *scanner) scanLines(ctx context.Context, text []byte, number int, found func(number int, text string)) {
	counted := 0
	s.notUTF8 = s.notUTF8 || s.checksUTF8 && !utf8.Valid(text)
	for start, line := range s.filter.Lines(text) {
		if ctx.Err() != nil {
			return
		}
		line = bytes.TrimSuffix(line, []byte("\r"))
		if match := s.expression.FindIndex(line); match != nil {
			number, counted = number+bytes.Count(text[counted:start], newline), start
			s.notUTF8 = s.notUTF8 || !utf8.Valid(line)
			found(number, excerpt(bytes.NewReader(line), int64(len(line)), int64(match[0])))
		}
	}
}

// scanLongLine searches a line that does not fit the buffer, and returns where the next one starts.
func (s *scanner) scanLongLine(ctx context.Context, file io.ReaderAt, start int64, found func(text string)) (next int64, err error) {
	var end int64
	var passes bool
	// The chunks overlap, so that no string that the filter looks for is split between two.
	for offset := start; next == 0; offset += chunkBytes - prefilter.MaxNeedle {
		chunk, last, err := s.read(file, offset)
		chunk, _, ended := bytes.Cut(chunk, newline)
		switch {
		case err != nil:
			return 0, fmt.Errorf("cannot be read: %w", err)
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case hasNUL(chunk):
			return 0, errBinaryLine
		case ended || last:
			end, next = offset+int64(len(bytes.TrimSuffix(chunk, []byte("\r")))), offset+int64(len(chunk))+1
		}
		passes = passes || s.filter.Passes(chunk)
		s.notUTF8 = s.notUTF8 || (s.checksUTF8 || passes) && !isUTF8Part(chunk)
	}
	if passes {
		line := io.NewSectionReader(file, start, end-start)
		if match := s.expression.FindReaderIndex(cancellableRuneReader{ctx, bufio.NewReader(line)}); match != nil && ctx.Err() == nil {
			found(excerpt(line, line.Size(), int64(match[0])))
		}
	}
	return next, nil
}

// cancellableRuneReader reads until its context ends.
type cancellableRuneReader struct {
	ctx    context.Context
	reader io.RuneReader
}

func (r cancellableRuneReader) ReadRune() (rune, int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return r.reader.ReadRune()
}

// excerpt cuts a long line down to the characters around an offset.
func excerpt(line io.ReaderAt, size, at int64) string {
	start := max(0, min(at-excerptBytes/4, size-excerptBytes))
	part := make([]byte, excerptBytes+1)
	n, _ := line.ReadAt(part, start) // If the second read fails, the excerpt is shorter.
	from, to, before, after := 0, n, "", ""
	if start > 0 {
		before = "[...]"
		for from < min(n, utf8.UTFMax-1) && !utf8.RuneStart(part[from]) {
			from++
		}
	}
	if n > excerptBytes {
		to, after = excerptBytes, "[...]"
		for to > n-utf8.UTFMax && !utf8.RuneStart(part[to]) {
			to--
		}
	}
	return before + toValidUTF8(part[from:to]) + after
}

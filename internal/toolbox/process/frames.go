package process

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"
)

const (
	// maxFrame limits how much of a line is buffered in case the program redraws it.
	maxFrame = 64 << 10
	// maxCode is the length of the longest control sequence that is recognized.
	maxCode = 64
	escape  = '\x1b'
)

var controlSequence = regexp.MustCompile("\x1b\\[[ -?]*[@-~]")

// redrawFilter passes on only the last version, or frame, of each line that a program redraws, as progress bars do.
// Other lines pass unchanged. Call flush at the end.
type redrawFilter struct {
	out *headAndTail

	// frame is the current line, and code a control sequence that is not yet complete.
	frame, code []byte
	// returned is set if the cursor is back at the start of the line, and back counts its steps to the left.
	// The frame is kept until the program draws over it.
	returned bool
	back     int
	// redrawn is set once the line has been redrawn. spilled is set if the line outgrew maxFrame, and its start was passed on.
	redrawn, spilled bool
	// dropped counts the frames that were left out.
	dropped int
}

func (f *redrawFilter) Write(data []byte) (int, error) {
	rest := data
	if !f.returned && !f.redrawn && f.back == 0 && len(f.code) == 0 && !bytes.ContainsAny(data, "\r\b\x1b") {
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			f.endLine(data[:end+1])
			rest = data[end+1:]
		}
	}
	for _, b := range rest {
		f.add(b)
	}
	return len(data), nil
}

func (f *redrawFilter) add(b byte) {
	if len(f.code) > 0 {
		if consumed := f.continueCode(b); consumed {
			return
		}
	}
	switch {
	case b == escape:
		f.code = append(f.code, b)
	case b == '\r':
		f.returned = true
	case b == '\b':
		f.back++
	case b == '\n' && f.returned && !f.redrawn:
		f.endLine([]byte("\r\n"))
	case b == '\n':
		f.endLine([]byte("\n"))
	default:
		f.erase()
		f.draw(b)
	}
}

// continueCode adds b to the control sequence that has begun. It returns false if b is not a part of that sequence.
func (f *redrawFilter) continueCode(b byte) bool {
	code := f.code
	switch opened := len(code) > 1; {
	case !opened && b == '[', opened && ' ' <= b && b <= '?' && len(code) < maxCode:
		f.code = append(f.code, b)
		return true
	case opened && '@' <= b && b <= '~':
		f.code = code[:0]
		applied := f.applyCode(string(code[2:]), b)
		if !applied && !f.returned && !f.redrawn {
			f.draw(append(code, b)...)
		}
		return true
	}
	f.code = code[:0]
	f.erase()
	f.draw(code...)
	return false
}

// applyCode applies a control sequence that moves the cursor back or erases. It returns false for any other sequence.
func (f *redrawFilter) applyCode(parameter string, command byte) bool {
	number, _ := strconv.Atoi(parameter) // A missing parameter is 0.
	switch {
	case command == 'G' && number <= 1:
		f.returned = true
	case command == 'D':
		f.back += min(max(number, 1), maxFrame)
	case command == 'K' && number > 0:
		f.returned = true
		f.erase()
	case (command == 'K' || command == 'J') && (f.returned || f.back > 0):
		f.erase()
	default:
		return false
	}
	return true
}

// erase removes what lies after the cursor.
func (f *redrawFilter) erase() {
	switch {
	case f.returned && f.spilled:
		f.endLine([]byte("\n"))
	case f.returned:
		if len(bytes.TrimSpace(f.frame)) > 0 {
			f.dropped++
		}
		f.frame = f.frame[:0]
	case f.back == 0:
		return
	case !f.redrawn:
		f.frame = controlSequence.ReplaceAll(f.frame, nil) // Control sequences have no width, so a step back skips them.
	}
	for ; f.back > 0 && len(f.frame) > 0; f.back-- {
		_, size := utf8.DecodeLastRune(f.frame)
		f.frame = f.frame[:len(f.frame)-size]
	}
	f.returned, f.back, f.redrawn = false, 0, true
}

func (f *redrawFilter) draw(text ...byte) {
	f.frame = append(f.frame, text...)
	if len(f.frame) >= maxFrame {
		_, _ = f.out.Write(f.frame)
		f.frame, f.spilled = f.frame[:0], true
	}
}

func (f *redrawFilter) endLine(ending []byte) {
	_, _ = f.out.Write(f.frame)
	_, _ = f.out.Write(ending)
	f.frame, f.returned, f.back, f.redrawn, f.spilled = f.frame[:0], false, 0, false, false
}

// flush passes on the last line.
func (f *redrawFilter) flush() { f.endLine(f.code) }

// note tells the model of the dropped frames, because they may have been data.
func (f *redrawFilter) note() string {
	if f.dropped == 0 {
		return ""
	}
	return fmt.Sprintf("[Left out %d frame(s) that a carriage return drew over.]\n", f.dropped)
}

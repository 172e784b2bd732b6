package process

import (
	"fmt"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
)

const (
	maxOutput                     = 256 << 20
	errTooMuchOutput runaway.Stop = "Killed after 256 MiB of output. Print less."
)

// meter ends a call whose output seems to have no end.
type meter struct {
	io.Writer
	written int64
	abort   func(cause error)
}

func (m *meter) Write(data []byte) (int, error) {
	if m.written += int64(len(data)); m.written > maxOutput {
		m.abort(errTooMuchOutput)
	}
	return m.Writer.Write(data)
}

// headAndTail keeps the beginning and the end of what is written to it.
type headAndTail struct {
	// keep is how many bytes are kept at each end.
	keep int
	// advice follows the notice of a cut.
	advice string

	head, tail []byte
	dropped    int64
}

func (o *headAndTail) Write(data []byte) (int, error) {
	room := min(len(data), o.keep-len(o.head))
	o.head = append(o.head, data[:room]...)
	o.tail = append(o.tail, data[room:]...)
	if excess := len(o.tail) - o.keep; excess > 0 {
		o.tail = append(o.tail[:0], o.tail[excess:]...)
		o.dropped += int64(excess)
	}
	return len(data), nil
}

// String is valid UTF-8. As a run of invalid bytes becomes one character, it is at most twice what was kept.
func (o *headAndTail) String() string {
	var notice string
	if o.dropped > 0 {
		notice = fmt.Sprintf("\n[Cut %d bytes here.%s]\n", o.dropped, o.advice)
	}
	return strings.ToValidUTF8(string(o.head)+notice+string(o.tail), "\uFFFD")
}

// lines is String, with the last line ended.
func (o *headAndTail) lines() string {
	text := o.String()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

package process

import (
	"fmt"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
)

// How many bytes the model is shown at each end: of a script's output, and of a custom tool's two streams.
const (
	shownOutput = 15 << 10
	shownResult = 12 << 10
	shownErrors = 3 << 10
)

const (
	maxOutput                     = 256 << 20
	errTooMuchOutput runaway.Stop = "Killed after 256 MiB of output. Print less."
)

// outputLimiter aborts a call that writes more than maxOutput bytes.
type outputLimiter struct {
	io.Writer
	written int64
	abort   func(cause error)
}

func (l *outputLimiter) Write(data []byte) (int, error) {
	l.written += int64(len(data))
	if l.written > maxOutput {
		l.abort(errTooMuchOutput)
	}
	return l.Writer.Write(data)
}

// headAndTail keeps the beginning and the end of what is written to it.
type headAndTail struct {
	// keep is how many bytes are kept at each end.
	keep int

	// kept is the head followed by the tail. The tail may grow to twice keep, so that it is seldom moved.
	kept    []byte
	written int64
}

func (o *headAndTail) Write(data []byte) (int, error) {
	o.written += int64(len(data))
	o.kept = append(o.kept, data...)
	if len(o.kept) > 3*o.keep {
		o.kept = append(o.kept[:o.keep], o.kept[len(o.kept)-o.keep:]...)
	}
	return len(data), nil
}

func (o *headAndTail) exceeds(each int) bool { return o.written > 2*int64(each) }

// ends returns the first and the last each bytes, with a notice between them. each must not exceed keep.
// The result is valid UTF-8. Replacing invalid bytes at most doubles its size.
func (o *headAndTail) ends(each int, advice string) string {
	text := string(o.kept)
	if o.exceeds(each) {
		text = fmt.Sprintf("%s\n[Cut %d bytes here.%s]\n%s", text[:each], o.written-2*int64(each), advice, text[len(text)-each:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// String returns all that is kept.
func (o *headAndTail) String() string { return o.ends(o.keep, "") }

// shown returns the two ends as the model sees them.
func (o *headAndTail) shown(each int) string {
	if o.written > toolboxrpc.MaxWhole {
		return o.ends(each, " read_turn has more of both ends.")
	}
	return o.ends(each, " read_turn has the rest.")
}

// within returns as much as fits in limit bytes.
func (o *headAndTail) within(limit int) string {
	text := o.String()
	for each := min(o.keep, len(o.kept)/2); len(text) > limit; {
		each = int(int64(each) * int64(limit) / int64(len(text)))
		text = o.ends(each, " They were not kept. To see them, send the output to a file in /tmp.")
	}
	return text
}

func endLine(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

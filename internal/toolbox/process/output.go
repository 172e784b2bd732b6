package process

import (
	"fmt"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"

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

	// kept is the head and then the tail, which grows for a while so that it is seldom moved.
	kept    []byte
	written int64
}

func (o *headAndTail) Write(data []byte) (int, error) {
	o.written += int64(len(data))
	if o.kept = append(o.kept, data...); len(o.kept) > 3*o.keep {
		o.kept = append(o.kept[:o.keep], o.kept[len(o.kept)-o.keep:]...)
	}
	return len(data), nil
}

func (o *headAndTail) exceeds(each int) bool { return o.written > 2*int64(each) }

// ends returns as valid UTF-8 some bytes of each end, no more than are kept, with a notice between
// them. As a run of invalid bytes becomes one character, they are at most doubled.
func (o *headAndTail) ends(each int, advice string) string {
	text := string(o.kept)
	if o.exceeds(each) {
		text = fmt.Sprintf("%s\n[Cut %d bytes here.%s]\n%s", text[:each], o.written-2*int64(each), advice, text[len(text)-each:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// String returns all that is kept.
func (o *headAndTail) String() string { return o.ends(o.keep, "") }

// shown returns the ends for the model.
func (o *headAndTail) shown(each int) string {
	if o.written > wire.MaxWhole {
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

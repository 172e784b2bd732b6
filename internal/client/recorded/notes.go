package recorded

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

const maxNote = 2000

// Notes returns a line for each thing that was left out of the read. Each line begins with prefix.
func (t Totals) Notes(prefix string) string {
	var b strings.Builder
	for _, gap := range t.Gaps {
		fmt.Fprintf(&b, "%sincomplete: %s\n", prefix, text.Line(gap, maxNote))
	}
	if more := t.Incomplete - len(t.Gaps); more > 0 {
		fmt.Fprintf(&b, "%sincomplete: %s\n", prefix, Count(more, "other run"))
	}
	if t.Repeated > 0 {
		fmt.Fprintf(&b, "%sleft out: %s that another copy of the same journal has\n", prefix, Count(t.Repeated, "call"))
	}
	return b.String()
}

// Count returns a number and its noun, such as "1 call" or "2 calls".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

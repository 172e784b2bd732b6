package process

import (
	"fmt"
	"strings"
)

// keptBytes is how much of the output is kept at each of its ends.
const keptBytes = 15 << 10

// headAndTail keeps the beginning and the end of what is written to it.
type headAndTail struct {
	head, tail []byte
	dropped    int64
}

func (o *headAndTail) Write(data []byte) (int, error) {
	room := min(len(data), keptBytes-len(o.head))
	o.head = append(o.head, data[:room]...)
	o.tail = append(o.tail, data[room:]...)
	if excess := len(o.tail) - keptBytes; excess > 0 {
		o.tail = append(o.tail[:0], o.tail[excess:]...)
		o.dropped += int64(excess)
	}
	return len(data), nil
}

// String is valid UTF-8. As a run of invalid bytes becomes one character, it is at most twice what was kept.
func (o *headAndTail) String() string {
	var notice string
	if o.dropped > 0 {
		notice = fmt.Sprintf("\n[Cut %d bytes here. To see them, send the output to a file in /tmp and print parts of that.]\n", o.dropped)
	}
	return strings.ToValidUTF8(string(o.head)+notice+string(o.tail), "\uFFFD")
}

package toolbox

import (
	"bufio"
	"io"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

// maxHeld is how long a reply may wait in the buffer. An agent that runs out of time keeps only what has reached it.
const maxHeld = 10 * time.Millisecond

// bulkWriter joins many small replies, as a write for each costs more than finding the file does.
type bulkWriter struct {
	mu     sync.Mutex
	buffer *bufio.Writer
	// due is set while a flush is scheduled.
	due bool
}

func newBulkWriter(w io.Writer) *bulkWriter {
	return &bulkWriter{buffer: bufio.NewWriterSize(w, toolboxrpc.BulkBuffer)}
}

func (w *bulkWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.due {
		w.due = true
		time.AfterFunc(maxHeld, w.flush)
	}
	return w.buffer.Write(data)
}

func (w *bulkWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = false
	_ = w.buffer.Flush() // The next Write returns the error.
}

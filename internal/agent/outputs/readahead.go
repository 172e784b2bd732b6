package outputs

import (
	"context"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

// readAhead fetches batches of small items. It fetches the next batch while its caller compresses the current one.
type readAhead struct {
	batches [][]item
	read    func([]item) []toolboxrpc.Fetched

	reading sync.WaitGroup
	// contents are those of the batch with the index ahead, once reading is done.
	ahead    int
	contents []toolboxrpc.Fetched
}

// readAhead returns a reader of these batches. The caller must call its wait.
func (o listing) readAhead(ctx context.Context, batches [][]item) *readAhead {
	return &readAhead{batches: batches, ahead: -1, read: func(batch []item) []toolboxrpc.Fetched {
		entries := make([]toolboxrpc.Entry, len(batch))
		for i := range batch {
			entries[i] = batch[i].Entry
		}
		if batch[0].isPiece() {
			return o.git.FetchSmall(ctx, entries)
		}
		return o.toolbox.FetchSmall(ctx, entries)
	}}
}

// fetch returns the contents of the batch with this index.
func (r *readAhead) fetch(i int) []toolboxrpc.Fetched {
	r.wait()
	contents := r.contents
	if r.ahead != i {
		contents = r.read(r.batches[i])
	}
	if next := i + 1; next < len(r.batches) && r.batches[next][0].isSmall() {
		r.ahead = next
		r.reading.Go(func() { r.contents = r.read(r.batches[next]) })
	}
	return contents
}

// wait returns once no batch is being fetched.
func (r *readAhead) wait() { r.reading.Wait() }

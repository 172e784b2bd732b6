// Package archive packs what a run leaves behind into one gzipped tar: its output files under
// workspace/, and then journal.jsonl. The two are separate gzip members, which every reader joins, so
// that the journal can be made to fit the room that the outputs leave.
package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/internal/journal"
)

// The names in an archive.
const (
	JournalName     = "journal.jsonl"
	WorkspacePrefix = "workspace/"
)

// ErrTooLarge is wrapped by the error for a member that does not fit its limit.
var ErrTooLarge = errors.New("too large for the archive")

// Outputs returns the first member of an archive: the files that write adds, in at most limit bytes.
func Outputs(limit int, write func(*tar.Writer) error) ([]byte, error) {
	return member(limit, func(w *tar.Writer) error {
		if err := write(w); err != nil {
			return err
		}
		return w.Flush() // closing would end the tar before the journal
	})
}

// Journal returns the last member of an archive: the journal, shortened to fit limit bytes if need be.
func Journal(limit int, entries []journal.Entry) ([]byte, error) {
	for short := range journal.Shortenings(entries) {
		lines, err := journal.Encode(short)
		if err != nil {
			return nil, err
		}
		packed, err := member(limit, func(w *tar.Writer) error {
			header := &tar.Header{Name: JournalName, Mode: 0o644, Size: int64(len(lines)), ModTime: time.Now().Truncate(time.Second)}
			if err := w.WriteHeader(header); err != nil {
				return err
			}
			if _, err := w.Write(lines); err != nil {
				return err
			}
			return w.Close()
		})
		if !errors.Is(err, ErrTooLarge) {
			return packed, err
		}
	}
	return nil, fmt.Errorf("the journal is %w even at its shortest", ErrTooLarge)
}

func member(limit int, write func(*tar.Writer) error) ([]byte, error) {
	packed := &boundedBuffer{limit: limit}
	compressor := gzip.NewWriter(packed)
	if err := write(tar.NewWriter(compressor)); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	return packed.buffer.Bytes(), nil
}

type boundedBuffer struct {
	buffer bytes.Buffer
	limit  int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.buffer.Len()+len(p) > b.limit {
		return 0, ErrTooLarge
	}
	return b.buffer.Write(p)
}

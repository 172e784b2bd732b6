// Package archive packs what a run leaves behind into one gzipped tar: changes.patch, the output files
// under workspace/, the patches under changes.unmerged/, and then journal.jsonl. Write streams it.
// Where it must fit a limit, it is put together
// from gzip members, which every reader joins, so that each part can be fitted to the room that is left.
package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// The names in an archive.
const (
	PatchName       = "changes.patch"
	WorkspacePrefix = "workspace/"
	JournalName     = "journal.jsonl"
	// UnmergedDir holds a patch for each branch, stash entry or detached commit that is not checked out.
	UnmergedDir = "changes.unmerged"
)

// blockSize is tar's. Content is padded to whole blocks, and two empty ones end an archive.
const blockSize = 512

// ErrTooLarge is wrapped by the error for a member that does not fit its limit.
var ErrTooLarge = errors.New("too large for the archive")

// Write streams a whole archive to w: the files that write adds, and then all of the journal.
// It asks for the entries once write has returned, and reads them twice.
func Write(w io.Writer, write func(*tar.Writer) error, record func() iter.Seq2[journal.Entry, error]) error {
	// With no limit to fit, time counts for more than size: the pod may be stopping.
	return compress(w, gzip.BestSpeed, func(w io.Writer) error {
		files := tar.NewWriter(w)
		if err := write(files); err != nil {
			return err
		}
		entries := record()
		size, err := writeLines(io.Discard, entries)
		if err != nil {
			return err
		}
		if err := files.WriteHeader(journalHeader(size)); err != nil {
			return err
		}
		if _, err := writeLines(files, entries); err != nil {
			return err
		}
		return files.Close()
	})
}

// Journal returns the end of an archive: the journal, shortened to fit limit bytes if need be.
func Journal(limit int, entries iter.Seq2[journal.Entry, error]) ([]byte, error) {
	for short := range journal.EverShorter(entries) {
		if packed, err := packJournal(limit, short); !errors.Is(err, ErrTooLarge) {
			return packed, err
		}
	}
	return nil, fmt.Errorf("the journal is %w even at its shortest", ErrTooLarge)
}

// packJournal packs the content before its header, so that it reads no more of a long journal than fits.
func packJournal(limit int, entries iter.Seq2[journal.Entry, error]) ([]byte, error) {
	var size int64
	content, err := member(limit, func(w io.Writer) (err error) {
		if size, err = writeLines(w, entries); err == nil {
			_, err = w.Write(make([]byte, (blockSize-size%blockSize)%blockSize+2*blockSize))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	header, err := member(limit-len(content), func(w io.Writer) error { return tar.NewWriter(w).WriteHeader(journalHeader(size)) })
	if err != nil {
		return nil, err
	}
	return slices.Concat(header, content), nil
}

func journalHeader(size int64) *tar.Header {
	return &tar.Header{Name: JournalName, Mode: 0o644, Size: size, ModTime: time.Now().Truncate(time.Second)}
}

func writeLines(w io.Writer, entries iter.Seq2[journal.Entry, error]) (size int64, err error) {
	for e, err := range entries {
		if err != nil {
			return 0, err
		}
		line, err := journal.Encode([]journal.Entry{e})
		if err != nil {
			return 0, err
		}
		if _, err := w.Write(line); err != nil {
			return 0, err
		}
		size += int64(len(line))
	}
	return size, nil
}

func member(limit int, write func(io.Writer) error) ([]byte, error) {
	packed := &boundedBuffer{limit: limit}
	if err := compress(packed, gzip.DefaultCompression, write); err != nil {
		return nil, err
	}
	return packed.buffer.Bytes(), nil
}

func compress(w io.Writer, level int, write func(io.Writer) error) error {
	compressor, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	if err := write(compressor); err != nil {
		return err
	}
	return compressor.Close()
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

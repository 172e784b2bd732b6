// Package archive writes and reads a run's archive, which is one gzipped tar. In order, it holds changes.patch, changes.deleted,
// the output files under workspace/, the patches under changes.unmerged/, and journal.jsonl.
//
// Write streams an archive of any size. Packer and Journal build an archive that must fit a limit. They compress its parts
// as separate gzip members, which every gzip reader joins, so that a part that does not fit can be dropped.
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
	// DeletedName lists the deleted files that no patch shows. Each path ends in NUL.
	DeletedName = "changes.deleted"
	// UnmergedDir holds a patch for each branch, stash entry or detached commit that is not checked out.
	UnmergedDir = "changes.unmerged"
)

// blockSize is the size of a tar block. Content is padded to whole blocks, and two empty blocks end an archive.
const blockSize = 512

// ErrTooLarge is wrapped by the error for a part of an archive that does not fit its limit.
var ErrTooLarge = errors.New("too large for the archive")

// Write streams a whole archive to w: the files that write adds, and then the whole journal. It calls record after write has
// returned, and iterates over the entries twice.
func Write(w io.Writer, write func(*tar.Writer) error, record func() iter.Seq2[journal.Entry, error]) error {
	// There is no size limit here, so speed matters more than size: the pod may be stopping.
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

// packJournal compresses the content before the header, so that it stops reading a long journal at the limit.
func packJournal(limit int, entries iter.Seq2[journal.Entry, error]) ([]byte, error) {
	var size int64
	content, err := gzipMember(limit, func(w io.Writer) (err error) {
		size, err = writeLines(w, entries)
		if err != nil {
			return err
		}
		_, err = w.Write(make([]byte, (blockSize-size%blockSize)%blockSize+2*blockSize))
		return err
	})
	if err != nil {
		return nil, err
	}
	header, err := gzipMember(limit-len(content), func(w io.Writer) error { return tar.NewWriter(w).WriteHeader(journalHeader(size)) })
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

func gzipMember(limit int, write func(io.Writer) error) ([]byte, error) {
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

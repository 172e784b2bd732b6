package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// Limits bound what an archive unpacks to.
type Limits struct {
	Bytes, JournalBytes int64
	Files               int
}

// Check reads an archive up to the first header that passes a limit.
func (l Limits) Check(r io.Reader) error {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("opening the archive: %w", err)
	}
	files, left := tar.NewReader(unpacked), l.Bytes
	for range l.Files + 1 {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the archive: %w", err)
		case header.Name == JournalName && header.Size > l.JournalBytes:
			return fmt.Errorf("the archive's journal is over %d MiB", l.JournalBytes>>20)
		case header.Size > left:
			return fmt.Errorf("the archive unpacks to over %d MiB", l.Bytes>>20)
		}
		left -= header.Size
	}
	return fmt.Errorf("the archive has over %d files", l.Files)
}

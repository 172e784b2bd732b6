package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/journal"
)

// Read passes each output of an archive to visit, named relative to the workspace, and returns the
// journal. The names are as they were stored: visit must not trust them.
func Read(r io.Reader, visit func(header *tar.Header, content io.Reader) error) ([]journal.Entry, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("opening the archive: %w", err)
	}
	for files := tar.NewReader(unpacked); ; {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the archive holds no " + JournalName)
		case err != nil:
			return nil, fmt.Errorf("reading the archive: %w", err)
		case header.Name == JournalName:
			return readJournal(files)
		}
		if name, isOutput := strings.CutPrefix(header.Name, WorkspacePrefix); isOutput {
			header.Name = name
			if err := visit(header, files); err != nil {
				return nil, err
			}
		}
	}
}

// readJournal reads to the end first, as journal.Read would take a broken archive for a torn last line.
func readJournal(r io.Reader) ([]journal.Entry, error) {
	lines, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("reading the archive: %w", err)
	}
	return journal.Read(bytes.NewReader(lines))
}

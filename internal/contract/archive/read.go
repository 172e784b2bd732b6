package archive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Visitor has a function for each kind of content in an archive. Walk skips content whose function is nil.
type Visitor struct {
	Patch func(content io.Reader) error
	// Output is given names relative to the workspace, as they were stored. It must not trust those names.
	Output func(header *tar.Header, content io.Reader) error
	// Unmerged is given the patch's name in the archive, which is always directly in UnmergedDir.
	Unmerged func(name string, content io.Reader) error
	// Deleted is given the paths in DeletedName. It must not trust them.
	Deleted func(paths []string)
	Entry   func(journal.Entry) error
	// Line is given each line of the journal, not decoded. If it is set, Entry is not called.
	Line func(line []byte) error
}

// Walk reads an archive as a stream.
func (v Visitor) Walk(r io.Reader) error {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("opening the archive: %w", err)
	}
	for files := tar.NewReader(unpacked); ; {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("the archive holds no " + JournalName)
		case err != nil:
			return fmt.Errorf("reading the archive: %w", err)
		case header.Name == JournalName && v.Entry == nil && v.Line == nil:
			return nil
		case header.Name == JournalName:
			return v.walkJournal(files)
		case header.Name == PatchName && v.Patch != nil:
			err = v.Patch(files)
		case header.Name == DeletedName && v.Deleted != nil:
			err = readDeleted(files, v.Deleted)
		case unmergedName.MatchString(header.Name) && v.Unmerged != nil:
			err = v.Unmerged(header.Name, files)
		case strings.HasPrefix(header.Name, WorkspacePrefix) && v.Output != nil:
			header.Name = strings.TrimPrefix(header.Name, WorkspacePrefix)
			err = v.Output(header, files)
		}
		if err != nil {
			return err
		}
	}
}

// walkJournal splits the lines itself, because journal.Read would mistake a truncated archive for a partly written last
// line, and ignore it.
func (v Visitor) walkJournal(r io.Reader) error {
	visit := v.Line
	if visit == nil {
		visit = journal.Decoding(v.Entry)
	}
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
		if err := visit(line); err != nil {
			return err
		}
	}
}

// Read passes each output of an archive to visit, if that is not nil, and returns the whole journal.
func Read(r io.Reader, visit func(header *tar.Header, content io.Reader) error) (entries []journal.Entry, err error) {
	err = Visitor{Output: visit, Entry: func(e journal.Entry) error {
		entries = append(entries, e)
		return nil
	}}.Walk(r)
	return entries, err
}

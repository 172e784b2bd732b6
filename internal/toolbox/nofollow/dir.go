package nofollow

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"
)

// File is a regular file that is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
}

// pageEntries limits the memory that listing a directory takes. A directory with more entries is read several times.
const pageEntries = 50_000

// Entry is a name in a directory, with the type that it had when the directory was read.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Entries yields the directory's entries in order of name, and ends with the first error.
func (d Dir) Entries() iter.Seq2[Entry, error] { return d.entries(pageEntries) }

func (d Dir) entries(pageSize int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for after := ""; ; {
			page, err := d.page(after, pageSize)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			after = page[pageSize-1].Name
		}
	}
}

// page returns the first size entries whose names sort after the given name.
func (d Dir) page(after string, size int) ([]Entry, error) {
	file, err := d.Self()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var page []Entry
	for err == nil {
		var read []fs.DirEntry
		read, err = file.ReadDir(1024)
		for _, entry := range read {
			if entry.Name() > after {
				page = append(page, Entry{entry.Name(), entry.Type()})
			}
		}
		if err != nil || len(page) > 2*size {
			slices.SortFunc(page, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
			page = page[:min(len(page), size)]
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return page, nil
}

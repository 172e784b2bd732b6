package toolboxrpc

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxNameBytes bounds the memory that the names of a manifest take in the agent.
const maxNameBytes = 16 << 20

// Entry is a regular file, a directory or a symlink among a run's outputs.
type Entry struct {
	// Path is clean and relative to the workspace.
	Path string
	// Mode holds the type and the permissions, and never a set-id or sticky bit.
	Mode fs.FileMode
	// Size is 0 for all but regular files.
	Size    int64
	ModTime time.Time
	// Target is what a symlink holds. It may point anywhere.
	Target string
}

// PathError says why something at or below a path could not be listed.
type PathError struct {
	Path string
	Err  error
}

func (e *PathError) Error() string { return e.Err.Error() }

func (e *PathError) Unwrap() error { return e.Err }

// Manifest lists what is at and below paths, each entry once and a directory before its content.
// It follows no symlink, and leaves out special files and missing paths.
// What cannot be listed does not hide the rest: its error joins a PathError for each such thing, and comes with the others.
func (c *Client) Manifest(ctx context.Context, paths []string) ([]Entry, error) {
	var entries []Entry
	var faults []error
	nameBytes := 0
	for _, root := range paths {
		root = path.Clean(root)
		_, err := c.request(ctx, wire.Request{Op: wire.Manifest, Path: []byte(root)}, func(reply wire.Reply) error {
			entry, err := entryBelow(root, reply)
			if err != nil || entry.Path == "." && !reply.IsError {
				return err
			}
			nameBytes += len(entry.Path) + len(entry.Target) + len(reply.Text)
			switch {
			case len(entries)+len(faults) >= wire.MaxEntries || nameBytes > maxNameBytes:
				return fmt.Errorf("there are more than %d entries; pack them into an archive", len(entries))
			case reply.IsError:
				faults = append(faults, &PathError{entry.Path, errors.New(wire.Bounded(reply.Text))})
			default:
				entries = append(entries, entry)
			}
			return nil
		})
		if err != nil {
			faults = append(faults, &PathError{root, fmt.Errorf("listing the outputs in %q: %w", root, err)})
		}
	}
	entries, refused := AsTree(entries)
	return entries, errors.Join(append(faults, refused...)...)
}

// entryBelow checks an entry that the toolbox sent for root.
func entryBelow(root string, reply wire.Reply) (Entry, error) {
	entry := Entry{Path: string(reply.Path), Mode: reply.Mode & (fs.ModeType | fs.ModePerm), ModTime: time.Unix(reply.ModTime, 0)}
	valid := isLocal(entry.Path) && workspace.Within(entry.Path, root)
	switch entry.Mode.Type() {
	case 0:
		entry.Size = reply.Size
	case fs.ModeSymlink:
		entry.Target = string(reply.Data)
	case fs.ModeDir:
	default:
		valid = false
	}
	if !valid || entry.Size < 0 || strings.ContainsRune(entry.Path+entry.Target, 0) {
		return Entry{}, fmt.Errorf("the toolbox sent an invalid entry %.200q", entry.Path)
	}
	return entry, nil
}

// AsTree sorts entries and drops repeats. It refuses, with a PathError, each entry below a file or a link,
// which would lead whoever unpacks the archive to write wherever that link points.
func AsTree(entries []Entry) (tree []Entry, refused []error) {
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path+"/", b.Path+"/") })
	for _, entry := range slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path }) {
		if last := len(tree) - 1; last >= 0 && !tree[last].Mode.IsDir() && workspace.Within(entry.Path, tree[last].Path) {
			refused = append(refused, &PathError{entry.Path, fmt.Errorf("the toolbox sent an invalid entry %.200q: it is not in a directory", entry.Path)})
		} else {
			tree = append(tree, entry)
		}
	}
	return tree, refused
}

// ArchiveEntry writes one entry of a Manifest to w under name. A file that cannot be read is left out.
// One that changes its size meanwhile, or breaks off, is cut or padded with zeros to the size that was listed.
// Both are errors, after which w can take more entries unless ctx has ended or its Flush fails.
func (c *Client) ArchiveEntry(ctx context.Context, entry Entry, name string, w *tar.Writer) error {
	header := entry.Header(name)
	var err error
	if entry.Size == 0 {
		err = w.WriteHeader(header)
	} else {
		err = c.fetchInto(ctx, entry.Path, header, w)
	}
	if err != nil {
		return fmt.Errorf("archiving %q: %w", entry.Path, err)
	}
	return nil
}

// fetchInto writes the header only once content arrives, as a header cannot be taken back.
func (c *Client) fetchInto(ctx context.Context, file string, header *tar.Header, w *tar.Writer) error {
	begun, missing := false, header.Size
	_, err := c.request(ctx, wire.Request{Op: wire.Fetch, Path: []byte(file)}, func(reply wire.Reply) error {
		if !begun {
			if err := w.WriteHeader(header); err != nil {
				return err
			}
			begun = true
		}
		n, err := w.Write(reply.Data)
		missing -= int64(n)
		return cmp.Or(err, ctx.Err())
	})
	if !begun {
		return cmp.Or(err, errors.New("it was emptied meanwhile"))
	}
	// The writer refuses more bytes than the header announced, and here fewer.
	if err = cmp.Or(err, w.Flush()); err == nil {
		return nil
	}
	return fmt.Errorf("it changed or broke off, so its copy is damaged: %w", cmp.Or(pad(ctx, w, missing), err))
}

func pad(ctx context.Context, w io.Writer, size int64) error {
	for zeros := make([]byte, 32<<10); size > 0 && ctx.Err() == nil; size -= int64(len(zeros)) {
		if _, err := w.Write(zeros[:min(size, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

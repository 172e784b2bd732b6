package toolboxrpc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxNameBytes limits the memory that a manifest's names take in the agent.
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
	// Target is the target of a symlink. It may point anywhere.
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
// It follows no symlink, and leaves out special files and missing paths. If some paths cannot be listed,
// Manifest returns the other entries, and an error that joins a PathError for each of those paths.
func (c *Client) Manifest(ctx context.Context, paths []string) ([]Entry, error) {
	var entries []Entry
	var errs []error
	nameBytes := 0
	for _, root := range paths {
		root = path.Clean(root)
		_, err := c.request(ctx, Request{Op: OpManifest, Path: []byte(root)}, func(reply Reply) error {
			entry, err := entryBelow(root, reply)
			if err != nil || entry.Path == "." && !reply.IsError {
				return err
			}
			nameBytes += len(entry.Path) + len(entry.Target) + len(reply.Text)
			switch {
			case len(entries)+len(errs) >= MaxEntries || nameBytes > maxNameBytes:
				return fmt.Errorf("there are more than %d entries; pack them into an archive", len(entries))
			case reply.IsError:
				errs = append(errs, &PathError{entry.Path, errors.New(Truncate(reply.Text))})
			default:
				entries = append(entries, entry)
			}
			return nil
		})
		if err != nil {
			errs = append(errs, &PathError{root, fmt.Errorf("listing the outputs in %q: %w", root, err)})
		}
	}
	entries, refused := AsTree(entries)
	return entries, errors.Join(append(errs, refused...)...)
}

// entryBelow validates an entry that the toolbox sent, which must be at or below root.
func entryBelow(root string, reply Reply) (Entry, error) {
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

// AsTree sorts entries and drops duplicates. It refuses, with a PathError, each entry below a file or a symlink,
// because unpacking such an entry would write wherever the symlink points.
func AsTree(entries []Entry) (tree []Entry, refused []error) {
	slices.SortStableFunc(entries, func(a, b Entry) int { return comparePaths(a.Path, b.Path) })
	tree = slices.Grow(tree, len(entries))
	for _, entry := range slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path }) {
		if last := len(tree) - 1; last >= 0 && !tree[last].Mode.IsDir() && workspace.Within(entry.Path, tree[last].Path) {
			refused = append(refused, &PathError{entry.Path, fmt.Errorf("the toolbox sent an invalid entry %.200q: it is not in a directory", entry.Path)})
		} else {
			tree = append(tree, entry)
		}
	}
	return tree, refused
}

// comparePaths compares a+"/" with b+"/", which puts a directory's content right after the directory. It builds no long strings.
func comparePaths(a, b string) int {
	shared := min(len(a), len(b))
	if order := strings.Compare(a[:shared], b[:shared]); order != 0 {
		return order
	}
	return strings.Compare(a[shared:]+"/", b[shared:]+"/")
}

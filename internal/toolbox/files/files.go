// Package files implements the file tools. Each takes a resolved, workspace-relative path, opens
// only that, and returns a bounded text.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unicode"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Workspace is the tree that the tools work on. It is safe for concurrent use.
type Workspace struct {
	// pending, if set, is the file that holds a write while it is under way.
	pending string

	root *os.Root
	// writing keeps concurrent edits of a file from undoing each other, and previews from seeing half of one.
	writing sync.Mutex
	// key makes fingerprints useless for guessing at a file's content.
	key []byte
}

// New returns the workspace at root.
func New(root *os.Root, key []byte) *Workspace { return &Workspace{root: root, key: key} }

// Line is a line of a listing, with the path that it tells of.
type Line struct {
	Path, Text string
	// Omission is set if the line is no result, but names what was left out.
	Omission toolboxrpc.Omission
	// Target is, for a Link, where it leads. It starts with ".." if that is outside the workspace.
	Target string
}

// Emit receives the lines of a listing. An error ends it.
type Emit func(Line) error

// failure names the path as the model knows it, in place of the system call and the component that failed.
func failure(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%s: %w; its volume is full, so first delete what is not needed, also in /tmp and the home", display(name), err)
	}
	if errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%s: %w; it is in a volume that is mounted read-only, so write elsewhere", display(name), err)
	}
	if rest, doubled := strings.CutPrefix("/"+name, workspace.Root+"/"); doubled && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; paths start inside %s, so try %s", display(name), err, workspace.Root, display(rest))
	}
	return fmt.Errorf("%s: %w", display(name), err)
}

// display quotes a name that could pass for several lines, or is not text.
func display(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

func toText(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

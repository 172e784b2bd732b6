// Package files implements the file tools, and finds what a run has changed. Each tool takes a resolved path
// relative to the workspace, follows no symlink, and returns a text of limited size.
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
	// recoveryFile, if set, holds a copy of each write while that write is in progress. See Recover.
	recoveryFile string

	root *os.Root
	// writing keeps concurrent edits of a file from undoing each other, and a preview from seeing half of an edit.
	writing sync.Mutex
	// key is the HMAC key of fingerprints, so that a fingerprint cannot confirm a guess at a file's content.
	key []byte
}

// New returns the workspace at root.
func New(root *os.Root, key []byte) *Workspace { return &Workspace{root: root, key: key} }

// Line is a line of a listing, with the path that the line is about.
type Line struct {
	Path, Text string
	// Omission is set if the line names something that was left out, and is not a result.
	Omission toolboxrpc.Omission
	// Target is the resolved target of an omitted symlink. It starts with ".." if it is outside the workspace.
	Target string
}

// Emit receives the lines of a listing. An error ends the listing.
type Emit func(Line) error

// pathError words an error for the model. It names the path as the model gave it, and not the system call that failed.
func pathError(name string, err error) error {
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

// display quotes a name that has control characters or is not UTF-8, so that it cannot pass for several lines.
func display(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

func toValidUTF8(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

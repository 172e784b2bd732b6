package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const (
	maxSearchedLine = 1 << 20
	excerptBytes    = 400
)

// List emits the entries of a directory.
func (w *Workspace) List(ctx context.Context, name string, emit Emit) error {
	return w.Walk(ctx, name, func(e Entry) error {
		switch {
		case e.Err != nil:
			return errors.Unwrap(e.Err)
		case e.Path == name && !e.Info.IsDir():
			return nofollow.ErrNotDir
		case e.Path == name:
			return nil
		}
		line := display(path.Base(e.Path))
		switch mode := e.Info.Mode(); mode.Type() {
		case 0:
			line += fmt.Sprintf(" (%d bytes)", e.Info.Size())
		case fs.ModeDir:
			line += "/"
		case fs.ModeSymlink:
			line += " -> " + display(e.Target)
		default:
			line += " (" + kind(mode) + ")"
		}
		if err := emit(e.Path, line); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// Find emits the paths below name that match a glob.
func (w *Workspace) Find(ctx context.Context, name, glob string, emit Emit) error {
	return w.matching(ctx, name, glob, emit, func(e Entry) error {
		if e.Info.IsDir() {
			return emit(e.Path, display(e.Path)+"/")
		}
		return emit(e.Path, display(e.Path))
	})
}

// Search emits the lines that match a regular expression, in the text files at or below name that
// match glob. An empty glob matches all.
func (w *Workspace) Search(ctx context.Context, name, pattern, glob string, emit Emit) error {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("pattern is not in RE2 syntax: %w", err)
	}
	if glob == "" {
		glob = "*"
	}
	return w.matching(ctx, name, glob, emit, func(e Entry) error {
		if !e.Info.Mode().IsRegular() {
			return nil
		}
		var emitErr error
		err := searchFile(ctx, e, expression, func(line string) bool {
			emitErr = emit(e.Path, line)
			return emitErr == nil
		})
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil || errors.Is(err, errBinary) && e.Path != name:
			return emitErr
		}
		return emit(e.Path, skipped(failure(e.Path, err)))
	})
}

func searchFile(ctx context.Context, e Entry, expression *regexp.Regexp, found func(line string) bool) error {
	file, err := nofollow.OpenFile(e.parent, path.Base(e.Path), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return eachLine(ctx, file, maxSearchedLine, func(l line) bool {
		text := bytes.TrimRight(l.text, "\r\n")
		if match := expression.FindIndex(text); match != nil {
			return found(fmt.Sprintf("%s:%d:%s", display(e.Path), l.number, excerpt(text, match[0])))
		}
		return !l.cut || found(fmt.Sprintf("[Only the first %d MiB of %s:%d was searched.]", maxSearchedLine>>20, display(e.Path), l.number))
	})
}

// excerpt cuts a long line down to the part around an offset.
func excerpt(text []byte, at int) string {
	start := max(0, min(at-excerptBytes/4, len(text)-excerptBytes))
	end := min(len(text), start+excerptBytes)
	part := toText(text[start:end])
	if start > 0 {
		part = "[...]" + part
	}
	if end < len(text) {
		part += "[...]"
	}
	return part
}

// matching visits the entries below start that match glob, or start itself if it is a file. It
// stays out of .git directories below start, and emits a notice for each directory that it cannot read.
func (w *Workspace) matching(ctx context.Context, start, glob string, emit Emit, visit func(Entry) error) error {
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid glob; close its brackets and braces, or escape them with a backslash", glob)
	}
	return w.Walk(ctx, start, func(e Entry) error {
		switch {
		case e.Err != nil:
			return emit(e.Path, skipped(e.Err))
		case e.Path == start && e.Info.IsDir():
			return nil
		case e.Path == start && e.Target != "":
			return nofollow.ErrSymlink
		case e.Info.IsDir() && e.Info.Name() == ".git":
			return fs.SkipDir
		case matches(glob, start, e.Path):
			return visit(e)
		}
		return nil
	})
}

// matches takes a glob with a slash as relative to start or to the workspace, as models write both.
func matches(glob, start, name string) bool {
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(name))
	}
	glob = strings.TrimPrefix(glob, "./")
	return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, start+"/"))
}

func skipped(err error) string { return fmt.Sprintf("[Skipped %v.]", err) }

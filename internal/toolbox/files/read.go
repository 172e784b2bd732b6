package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const (
	defaultReadLines = 2000
	maxReadBytes     = 48 << 10

	notUTF8Notice = "\n[This file is not UTF-8, so some of its characters are shown as \uFFFD. To see them, use " + convertAdvice + ".]"
)

// Read returns up to limit lines of a text file, from line offset on. A zero offset or limit means the default.
func (w *Workspace) Read(ctx context.Context, name string, offset, limit int) (string, error) {
	file, err := nofollow.OpenFile(w.root, name, os.O_RDONLY)
	if err != nil {
		return "", pathError(name, err)
	}
	defer func() { _ = file.Close() }()

	page := page{first: max(offset, 1), limit: limit}
	if limit == 0 {
		page.limit = defaultReadLines
	}
	switch err := eachLine(ctx, file, maxReadBytes, page.add); {
	case errors.Is(err, errBinaryLine):
		fmt.Fprintf(&page.text, "[Line %d %v, so reading ends there. Use a program for the rest.]", page.seen+1, err)
	case err != nil:
		return "", pathError(name, err)
	case page.seen == 0:
		return "[The file is empty.]", nil
	case page.seen < page.first:
		return "", pathError(name, fmt.Errorf("offset %d is past the last line, which is %d", offset, page.seen))
	}
	if page.notUTF8 {
		return strings.TrimSuffix(page.text.String(), "\n") + notUTF8Notice, nil
	}
	return page.text.String(), nil
}

// page collects the lines that one read returns, and the notices about the lines that it leaves out.
type page struct {
	first, limit int
	seen         int
	text         strings.Builder
	notUTF8      bool
}

func (p *page) add(l line) (more bool) {
	p.seen = l.number
	if l.number < p.first {
		return true
	}
	text := toValidUTF8(l.text)
	tooLong := l.cut || p.text.Len()+len(text) > maxReadBytes
	switch {
	case l.number-p.first == p.limit || tooLong && l.number > p.first:
		fmt.Fprintf(&p.text, "[Cut after line %d. Read on with offset=%d.]", l.number-1, l.number)
		return false
	case tooLong:
		p.text.WriteString(strings.ToValidUTF8(text[:min(len(text), maxReadBytes)], ""))
		fmt.Fprintf(&p.text, "\n[Line %d is too long and was cut. Use search_files or a program to see into the rest of it.]\n", l.number)
	default:
		p.text.WriteString(text)
	}
	p.notUTF8 = p.notUTF8 || !utf8.Valid(l.text) && (!l.cut || !isUTF8Part(l.text))
	return true
}

// Info describes a file or directory.
func (w *Workspace) Info(name string) (string, error) {
	info, err := nofollow.InParent(w.root, name, (*os.Root).Lstat)
	if err != nil {
		return "", pathError(name, err)
	}
	text := fmt.Sprintf("path: %s\ntype: %s\n", display(name), kind(info.Mode()))
	// The size of a directory would reveal entries that the caller may not see.
	if info.Mode().IsRegular() {
		text += fmt.Sprintf("size: %d bytes\n", info.Size())
	}
	return text + fmt.Sprintf("mode: %04o\nmodified: %s\n", info.Mode().Perm(), info.ModTime().UTC().Format(time.RFC3339)), nil
}

func kind(mode fs.FileMode) string {
	switch mode.Type() {
	case 0:
		return "file"
	case fs.ModeDir:
		return "directory"
	case fs.ModeSymlink:
		return "symbolic link"
	default:
		return "special file"
	}
}

// Copy writes the content of a regular file to dst.
func (w *Workspace) Copy(dst io.Writer, name string) error {
	file, err := nofollow.OpenFile(w.root, name, os.O_RDONLY)
	if err != nil {
		return pathError(name, err)
	}
	defer func() { _ = file.Close() }()
	if _, err := io.Copy(dst, file); err != nil {
		return pathError(name, err)
	}
	return nil
}

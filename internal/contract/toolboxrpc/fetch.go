package toolboxrpc

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

const (
	// MaxSmall is the size of the largest file that FetchSmall takes. Its content fits one reply.
	MaxSmall = wire.MaxSmall
	// maxGrowth bounds by how much the files of one FetchSmall may have grown since they were listed.
	maxGrowth = 1 << 20
)

var errGrown = errors.New("it grew while it was packed")

// Header returns the tar header of an entry that is stored under name.
func (e Entry) Header(name string) *tar.Header {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(e.Mode.Perm()), Size: e.Size, ModTime: e.ModTime}
	switch e.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Target
	}
	return header
}

// Fetched is the content that a file has now, or why it cannot be read.
type Fetched struct {
	Content []byte
	Err     error
}

// FetchSmall reads entries of at most MaxSmall bytes in one request, as a request costs far more than a small
// file does. It returns one Fetched for each, which is empty for a directory or a link.
func (c *Client) FetchSmall(ctx context.Context, entries []Entry) []Fetched {
	fetched := make([]Fetched, len(entries))
	req := wire.Request{Op: wire.FetchSmall}
	var awaited []int
	for i, entry := range entries {
		if entry.Size > 0 {
			req.Paths, awaited = append(req.Paths, []byte(entry.Path)), append(awaited, i)
		}
	}
	if len(awaited) == 0 {
		return fetched
	}
	var grown int64
	_, err := c.request(ctx, req, func(reply wire.Reply) error {
		if len(awaited) == 0 {
			return fmt.Errorf("%w: it sent more files than were asked for", ErrLost)
		}
		i := awaited[0]
		awaited = awaited[1:]
		switch growth := int64(len(reply.Data)) - entries[i].Size; {
		case reply.IsError:
			fetched[i].Err = errors.New(wire.Bounded(reply.Text))
		case grown+growth > maxGrowth:
			fetched[i].Err = fmt.Errorf("%q: %w", entries[i].Path, errGrown)
		default:
			fetched[i].Content, grown = reply.Data, grown+growth
		}
		return ctx.Err()
	})
	for _, i := range awaited {
		fetched[i].Err = cmp.Or(err, ErrLost)
	}
	return fetched
}

// Fetch writes the content of a regular file to w, and fails if that is not of the size that was listed.
func (c *Client) Fetch(ctx context.Context, entry Entry, w io.Writer) error {
	missing := entry.Size
	_, err := c.request(ctx, wire.Request{Op: wire.Fetch, Path: []byte(entry.Path)}, func(reply wire.Reply) error {
		if missing -= int64(len(reply.Data)); missing < 0 {
			return errGrown
		}
		_, err := w.Write(reply.Data)
		return cmp.Or(err, ctx.Err())
	})
	if err == nil && missing > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("reading %q: %w", entry.Path, err)
	}
	return nil
}

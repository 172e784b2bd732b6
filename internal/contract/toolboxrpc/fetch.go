package toolboxrpc

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// maxGrowth limits how much the files of one FetchSmall may have grown, in total, since they were listed.
const maxGrowth = 1 << 20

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

// FetchSmall reads entries of at most MaxSmall bytes in one request, because a request costs far more than a
// small file does. It returns one Fetched for each entry. The Fetched of a directory or a symlink is empty.
func (c *Client) FetchSmall(ctx context.Context, entries []Entry) []Fetched {
	fetched := make([]Fetched, len(entries))
	req := Request{Op: OpFetchSmall}
	var pending []int
	for i, entry := range entries {
		if entry.Size > 0 {
			req.Paths, pending = append(req.Paths, []byte(entry.Path)), append(pending, i)
		}
	}
	if len(pending) == 0 {
		return fetched
	}
	var grown int64
	_, err := c.request(ctx, req, func(reply Reply) error {
		if len(pending) == 0 {
			return fmt.Errorf("%w: it sent more files than were asked for", ErrLost)
		}
		i := pending[0]
		pending = pending[1:]
		switch growth := int64(len(reply.Data)) - entries[i].Size; {
		case reply.IsError:
			fetched[i].Err = errors.New(Truncate(reply.Text))
		case grown+growth > maxGrowth:
			fetched[i].Err = fmt.Errorf("%q: %w", entries[i].Path, errGrown)
		default:
			fetched[i].Content, grown = reply.Data, grown+growth
		}
		return ctx.Err()
	})
	for _, i := range pending {
		fetched[i].Err = cmp.Or(err, ErrLost)
	}
	return fetched
}

// Fetch writes the content of a regular file to w. It fails if the size is not entry.Size.
func (c *Client) Fetch(ctx context.Context, entry Entry, w io.Writer) error {
	missing := entry.Size
	_, err := c.request(ctx, Request{Op: OpFetch, Path: []byte(entry.Path)}, func(reply Reply) error {
		missing -= int64(len(reply.Data))
		if missing < 0 {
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

// ArchiveEntry writes one entry of a Manifest to w under name. A file that cannot be read is left out.
// A file whose size has changed, or whose transfer breaks off, is cut or padded with zeros to entry.Size.
// Both cases return an error, after which w can take more entries unless ctx has ended or w.Flush fails.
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

// fetchInto writes the header only once content arrives, because a header cannot be taken back.
func (c *Client) fetchInto(ctx context.Context, file string, header *tar.Header, w *tar.Writer) error {
	begun, missing := false, header.Size
	_, err := c.request(ctx, Request{Op: OpFetch, Path: []byte(file)}, func(reply Reply) error {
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
	// Write fails on more bytes than the header announced, and Flush fails on fewer.
	err = cmp.Or(err, w.Flush())
	if err == nil {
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

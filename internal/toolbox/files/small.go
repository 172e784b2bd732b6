package files

import (
	"errors"
	"io"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

var errNotSmall = errors.New("has grown since it was listed")

// SmallReader reads many small files, in any order.
type SmallReader struct {
	top    nofollow.Dir
	buffer []byte
}

// NewSmallReader returns a reader of files of at most limit bytes.
func (w *Workspace) NewSmallReader(limit int) (*SmallReader, error) {
	top, err := nofollow.NewDir(w.root)
	if err != nil {
		return nil, pathError(".", err)
	}
	return &SmallReader{top: top, buffer: make([]byte, limit+1)}, nil
}

// Read returns the content of a regular file, which is valid until the next Read. It follows no link.
func (r *SmallReader) Read(name string) ([]byte, error) {
	file, err := r.top.OpenPath(name)
	if err != nil {
		return nil, pathError(name, err)
	}
	defer func() { _ = file.Close() }()
	switch n, err := file.ReadAt(r.buffer, 0); {
	case n == len(r.buffer):
		return nil, pathError(name, errNotSmall)
	case !errors.Is(err, io.EOF):
		return nil, pathError(name, err)
	default:
		return r.buffer[:n], nil
	}
}

// Close releases the workspace.
func (r *SmallReader) Close() { _ = r.top.Close() }

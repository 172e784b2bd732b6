package files

import (
	"errors"
	"io"
	"os"
	"path"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

var errNotSmall = errors.New("has grown since it was listed")

// SmallReader reads many small files. It keeps the last file's directory open, because opening that costs more than the read.
type SmallReader struct {
	root   *os.Root
	buffer []byte
	// dir is open unless dirName is empty.
	dir     nofollow.Dir
	dirName string
}

// NewSmallReader returns a reader of files of at most limit bytes.
func (w *Workspace) NewSmallReader(limit int) *SmallReader {
	return &SmallReader{root: w.root, buffer: make([]byte, limit+1)}
}

// Read returns the content of a regular file, which is valid until the next Read. It follows no link.
func (r *SmallReader) Read(name string) ([]byte, error) {
	if err := r.enter(path.Dir(name)); err != nil {
		return nil, pathError(name, err)
	}
	file, err := r.dir.Open(path.Base(name))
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

func (r *SmallReader) enter(name string) error {
	if name == r.dirName {
		return nil
	}
	r.Close()
	root, err := nofollow.OpenDir(r.root, name)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	r.dir, err = nofollow.NewDir(root)
	if err != nil {
		return err
	}
	r.dirName = name
	return nil
}

// Close releases the open directory.
func (r *SmallReader) Close() {
	if r.dirName != "" {
		_ = r.dir.Close()
	}
	r.dirName = ""
}

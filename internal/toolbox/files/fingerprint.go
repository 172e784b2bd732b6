package files

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// ErrStale says that a file no longer has the fingerprint that a write expects.
var ErrStale = errors.New("has changed since the preview, so nothing was written")

// maxHashedBytes bounds the cost of a fingerprint: a sparse file of any size costs nothing to make.
const maxHashedBytes = 256 << 20

// observation is a file as it was at one moment.
type observation struct {
	// content is as readEditable gives it, unless err says why there is none.
	content     []byte
	err         error
	size        int64
	fingerprint string
}

// observe reads a file. Its size and time stand in for what is not hashed. The caller holds w.writing.
func (w *Workspace) observe(name string) observation {
	var o observation
	hash := hmac.New(sha256.New, w.key)
	o.content, o.err = w.readThrough(hash, name)
	var modified int64
	if info, err := nofollow.InParent(w.root, name, (*os.Root).Lstat); err == nil {
		o.size = info.Size()
		if o.err != nil || o.size > maxHashedBytes {
			modified = info.ModTime().UnixNano()
		}
	}
	content := hash.Sum(nil)
	hash.Reset()
	_, _ = fmt.Fprintf(hash, "%q %x %d %d %t", name, content, o.size, modified, errors.Is(o.err, fs.ErrNotExist))
	o.fingerprint = hex.EncodeToString(hash.Sum(nil))
	return o
}

func (w *Workspace) readThrough(hash io.Writer, name string) ([]byte, error) {
	file, err := nofollow.OpenFile(w.root, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	hashed := io.TeeReader(io.LimitReader(file, maxHashedBytes), hash)
	content, err := readEditable(hashed)
	if err == nil {
		_, err = io.Copy(io.Discard, hashed)
	}
	return content, err
}

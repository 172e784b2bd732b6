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

// maxHashedBytes limits the cost of a fingerprint, because a process can make a sparse file of any size for free.
const maxHashedBytes = 256 << 20

// snapshot is a file as it was at one moment.
type snapshot struct {
	// content is what readEditable returned, unless err is set.
	content     []byte
	err         error
	size        int64
	fingerprint string
}

// takeSnapshot reads and fingerprints a file. Its size and time stand in for any content that is not hashed.
// The caller holds w.writing.
func (w *Workspace) takeSnapshot(name string) snapshot {
	var s snapshot
	hash := hmac.New(sha256.New, w.key)
	s.content, s.err = w.readAndHash(hash, name)
	var modified int64
	if info, err := nofollow.InParent(w.root, name, (*os.Root).Lstat); err == nil {
		s.size = info.Size()
		if s.err != nil || s.size > maxHashedBytes {
			modified = info.ModTime().UnixNano()
		}
	}
	content := hash.Sum(nil)
	hash.Reset()
	_, _ = fmt.Fprintf(hash, "%q %x %d %d %t", name, content, s.size, modified, errors.Is(s.err, fs.ErrNotExist))
	s.fingerprint = hex.EncodeToString(hash.Sum(nil))
	return s
}

func (w *Workspace) readAndHash(hash io.Writer, name string) ([]byte, error) {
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

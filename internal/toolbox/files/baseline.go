package files

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

// clockTick is the coarsest that a file system's times are. A file can change again within one, and keep its time.
const clockTick = 2 * time.Second

// original is a file as it was when the workspace was marked.
type original struct {
	Path []byte      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size,omitempty"`
	// ChangeTime spares reading a file that still has it. It is 0 if it cannot be relied on.
	ChangeTime int64 `json:"changeTime,omitempty"`
	// Digest is that of a file's content or a link's target.
	Digest []byte `json:"digest,omitempty"`
}

// Mark notes in the file baseline what the workspace holds, less the paths in skip and what is in any .git.
// No process may be able to reach that file.
func (w *Workspace) WriteBaseline(ctx context.Context, baseline string, skip []string) error {
	file, err := os.OpenFile(baseline+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	lines := json.NewEncoder(buffered)
	settled := time.Now().Add(-clockTick).UnixNano()
	err = w.Walk(ctx, ".", func(e Entry) error {
		switch {
		case e.Err != nil:
			return nil //nolint:nilerr // what cannot be listed has no baseline, and counts as new if it can be later
		case slices.Contains(skip, e.Path):
			return fs.SkipDir
		}
		o := original{Path: []byte(e.Path), Mode: e.Info.Mode(), Size: e.Info.Size()}
		if changed := changeTime(e.Info); changed < settled {
			o.ChangeTime = changed
		}
		o.Digest, _ = e.digest(ctx) // Without one, the file counts as changed once it can be read.
		if err := lines.Encode(o); err != nil || path.Base(e.Path) != gitDir {
			return err
		}
		return fs.SkipDir
	})
	if err := errors.Join(err, buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), baseline)
}

func readBaseline(baseline string) (map[string]original, error) {
	file, err := os.Open(baseline)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	all := map[string]original{}
	for lines := json.NewDecoder(file); lines.More(); {
		var o original
		if err := lines.Decode(&o); err != nil {
			return nil, err
		}
		name := string(o.Path)
		o.Path = nil
		all[name] = o
	}
	return all, nil
}

// differs reports whether a file or a link has another type, content or executable bit than it had.
func (o original) differs(ctx context.Context, e Entry) (bool, error) {
	const compared = fs.ModeType | 0o100
	switch {
	case o.Mode&compared != e.Info.Mode()&compared, o.Size != e.Info.Size():
		return true, nil
	case o.ChangeTime != 0 && o.ChangeTime == changeTime(e.Info):
		return false, nil
	}
	digest, err := e.digest(ctx)
	return !slices.Equal(digest, o.Digest), err
}

// digest returns nil for what is neither a regular file nor a link.
func (e Entry) digest(ctx context.Context) ([]byte, error) {
	hash := sha256.New()
	switch e.Info.Mode().Type() {
	case fs.ModeSymlink:
		hash.Write([]byte(e.Target))
	case 0:
		file, err := e.node.parent.Open(e.node.Name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		const step = 16 << 20 // between two looks at ctx
		for at, size := int64(0), e.Info.Size(); at < size; at += step {
			content := io.NewSectionReader(file, at, step)
			if _, err := io.CopyN(hash, content, min(step, size-at)); err != nil || ctx.Err() != nil {
				return nil, errors.Join(err, ctx.Err())
			}
		}
	default:
		return nil, nil
	}
	return hash.Sum(nil), nil
}

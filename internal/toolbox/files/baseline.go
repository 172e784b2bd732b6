package files

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

// A file that changes twice within one tick of its file system's clock may keep its time. A tick is at most 10 ms where times
// have a fraction of a second, and otherwise up to 2 s.
const fineTick, coarseTick = 100 * time.Millisecond, 2 * time.Second

// baselineEntry is a file as it was when the baseline was written.
type baselineEntry struct {
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size"`
	// ChangeTime lets the comparison skip reading a file whose ctime is the same. It is 0 if the ctime cannot be trusted.
	ChangeTime int64 `json:"changeTime"`
	// Inode tells apart files that were written in the same tick. Renaming a directory can put one in the place of
	// another, and changes neither's ctime.
	Inode uint64 `json:"-"`
	// Digest is the SHA-256 of a file's content or of a symlink's target.
	Digest []byte `json:"digest"`
}

// isSettled reports whether any change after now would give a file a later ctime than changed.
func isSettled(changed, now time.Time) bool {
	if changed.Nanosecond() == 0 {
		return now.Sub(changed) > coarseTick
	}
	return now.Sub(changed) > fineTick
}

// WriteBaseline records the workspace in the file baseline, except for the paths in skip and the content of any .git.
// That file must be out of reach of all sandboxed processes.
func (w *Workspace) WriteBaseline(ctx context.Context, baseline string, skip []string) error {
	file, err := os.OpenFile(baseline+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	_, _ = buffered.WriteString(baselineHeader) // Flush returns any error.
	trustTimes := timesShowWrites(w.root)
	err = w.Walk(ctx, ".", func(e Entry) error {
		switch {
		case e.Err != nil:
			return nil //nolint:nilerr // the content of an unreadable directory has no baseline, and counts as new once it is readable
		case slices.Contains(skip, e.Path):
			return fs.SkipDir
		}
		o := baselineEntry{Mode: e.Info.Mode(), Size: e.Info.Size(), Inode: inode(e.Info)}
		if changed := changeTime(e.Info); trustTimes && isSettled(time.Unix(0, changed), time.Now()) {
			o.ChangeTime = changed
		}
		o.Digest, _ = e.digest(ctx) // Without a digest, the file counts as changed once it can be read.
		if _, err := buffered.Write(o.appendTo(buffered.AvailableBuffer(), e.Path)); err != nil || path.Base(e.Path) != gitDir {
			return err
		}
		return fs.SkipDir
	})
	if err := errors.Join(err, buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), baseline)
}

// isUntouched reports whether a file's metadata is enough to show that the file has not changed.
func (o baselineEntry) isUntouched(info fs.FileInfo) bool {
	return o.ChangeTime != 0 && o.ChangeTime == changeTime(info) && o.Inode == inode(info) && o.Mode == info.Mode() && o.Size == info.Size()
}

// differs reports whether a file or a link has another type, content or executable bit than it had.
func (o baselineEntry) differs(ctx context.Context, e Entry) (bool, error) {
	const compared = fs.ModeType | 0o100
	switch {
	case o.Mode&compared != e.Info.Mode()&compared, o.Size != e.Info.Size():
		return true, nil
	case o.isUntouched(e.Info):
		return false, nil
	}
	digest, err := e.digest(ctx)
	return !slices.Equal(digest, o.Digest), err
}

// digest returns nil for an entry that is neither a regular file nor a symlink.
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
		const step = 16 << 20 // bytes between two checks of ctx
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

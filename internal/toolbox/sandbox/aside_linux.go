package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// watchPrefix begins the name of a file in scratch that holds a watch.
const watchPrefix = "watch-"

// nameWatch finds the names that a process made though its rules refuse them, which the kernel cannot do.
// All that existed when it started has a region, so a refused name that the regions leave writable is new.
type nameWatch struct {
	Rules   *workspace.Rules
	Regions []workspace.Region
}

// runWatched calls run, and then sets aside the new names that the rules of cmd refuse.
func (s *Sandbox) runWatched(ctx context.Context, cmd Command, run func() (int, error)) (int, error) {
	if cmd.Rules == nil || !slices.ContainsFunc(cmd.Regions, func(r workspace.Region) bool { return r.Access == workspace.Writable }) {
		return run()
	}
	w, record := nameWatch{cmd.Rules, cmd.Regions}, filepath.Join(s.scratch, watchPrefix+rand.Text())
	// JSON would change names that are not UTF-8.
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(w); err != nil {
		return 0, fmt.Errorf("recording the policy's globs: %w", err)
	}
	_ = os.WriteFile(record, encoded.Bytes(), 0o600) // A full volume must not stop the rm that frees it.
	defer func() { _ = os.Remove(record) }()

	status, err := run()
	moves, sweepErr := s.sweep(context.WithoutCancel(ctx), w)
	if len(moves) > 0 && cmd.SetAside != nil {
		cmd.SetAside(moves)
	}
	if sweepErr != nil {
		// Alone, so that a timeout does not hide it.
		return status, fmt.Errorf("the process ran, but what it made against the policy's globs could not all be set aside: %w", sweepErr)
	}
	return status, err
}

// recoverWatches finishes the watches of a killed Sandbox.
func (s *Sandbox) recoverWatches() {
	records, _ := fs.Glob(os.DirFS(s.scratch), watchPrefix+"*")
	for _, record := range records {
		record = filepath.Join(s.scratch, record)
		var w nameWatch
		if encoded, err := os.ReadFile(record); err == nil && gob.NewDecoder(bytes.NewReader(encoded)).Decode(&w) == nil {
			_, _ = s.sweep(context.Background(), w) // There is no call left to report to.
		}
		_ = os.Remove(record)
	}
}

// sweeper sets aside what one watch finds.
type sweeper struct {
	top    *os.File
	rules  *workspace.Rules
	access accessMap
	// relock puts back the modes that unlock changed.
	relock []func()
}

func (s *Sandbox) sweep(ctx context.Context, w nameWatch) (moves []Move, err error) {
	top, err := os.OpenFile(s.root.Name(), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	sw := &sweeper{top: top, rules: w.Rules, access: newAccessMap(w.Regions)}
	defer func() {
		for _, relock := range slices.Backward(sw.relock) {
			relock()
		}
	}()
	// A directory that was moved may hold more matches under its new name.
	const maxRounds = 64
	for range maxRounds {
		f := finder{root: s.root, top: top, unlock: sw.unlock}
		err = f.run(ctx, w.Rules.Globs)
		before := len(moves)
		for _, found := range f.matches {
			if !sw.isNew(found) || s.placeholders.has(found.path) {
				continue
			}
			name := cmp.Or(found.link, found.name)
			switch aside, moveErr := sw.setAside(name); {
			case moveErr == nil:
				moves = append(moves, Move{From: name, To: aside})
			case !errors.Is(moveErr, unix.ENOENT) && !errors.Is(moveErr, unix.EROFS): // on a read-only volume, it is someone else's
				err = cmp.Or(err, fmt.Errorf("moving %.200q: %w", name, moveErr))
			}
		}
		if len(moves) == before {
			return moves, err
		}
	}
	return moves, errors.New("the matches are nested too deeply")
}

func (sw *sweeper) granted(name string) bool { return sw.access.at(name) == workspace.Writable }

func (sw *sweeper) isNew(found match) bool {
	return !sw.rules.Writable.Has(found.name) && sw.granted(found.name) && (found.name == found.link || sw.granted(found.path))
}

// setAside gives a file the nearest free name that the process may write, and returns that.
func (sw *sweeper) setAside(name string) (string, error) {
	const maxNumber = 10000
	sw.unlock(name)
	for dir := range workspace.Lineage(path.Dir(name)) {
		for _, base := range workspace.AsideNames(path.Base(name)) {
			aside := path.Join(dir, base)
			for n := 2; n < maxNumber && sw.granted(aside) && sw.rules.Writable.Has(aside); n++ {
				err := sw.rename(name, aside)
				if errors.Is(err, unix.ENAMETOOLONG) {
					break
				}
				if !errors.Is(err, fs.ErrExist) {
					return aside, err
				}
				aside = path.Join(dir, fmt.Sprint(base, n))
			}
		}
	}
	return "", errors.New("the globs leave no name for it")
}

// rename follows no link, with which another process could turn it against a protected file.
func (sw *sweeper) rename(from, to string) error {
	var dirs [2]int
	for i, name := range []string{from, to} {
		dir, err := openBeneath(sw.top, path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		dirs[i] = int(dir.Fd())
	}
	// NFS has no RENAME_NOREPLACE.
	if unix.Fstatat(dirs[1], path.Base(to), &unix.Stat_t{}, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return fs.ErrExist
	}
	return unix.Renameat(dirs[0], path.Base(from), dirs[1], path.Base(to))
}

// unlock gives us all rights to the writable directories down to name. A process could otherwise shield a file with a mode.
func (sw *sweeper) unlock(name string) {
	const rights = 0o700
	for _, dir := range slices.Backward(slices.Collect(workspace.Lineage(name))) {
		// The top cannot be opened by way of itself while it is locked.
		file, err := os.OpenFile(descriptorPath(sw.top), unix.O_PATH, 0)
		if err == nil && dir != "." {
			_ = file.Close()
			file, err = openBeneath(sw.top, dir, unix.O_PATH|unix.O_DIRECTORY)
		}
		if err != nil {
			return
		}
		info, err := file.Stat()
		if err != nil || info.Mode()&rights == rights || !sw.granted(dir) || os.Chmod(descriptorPath(file), info.Mode()|rights) != nil {
			_ = file.Close()
			continue
		}
		sw.relock = append(sw.relock, func() { _, _ = os.Chmod(descriptorPath(file), info.Mode()), file.Close() })
	}
}

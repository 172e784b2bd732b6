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
	"slices"

	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/quarantine"
)

// pendingCheckPrefix starts the name of a file in scratch that holds a matchCheck, for Recover.
const pendingCheckPrefix = "watch-"

// matchCheck finds the files that a process created although its rules forbid their names. The kernel cannot
// refuse a new name by a glob. Regions protects each forbidden file that existed when the process started.
// A forbidden file that Regions does not protect must therefore be new.
type matchCheck struct {
	Rules   *workspace.Rules
	Regions []workspace.Region
}

// runAndCheckMatches runs cmd, and then sets aside the new files that its rules forbid.
func (s *Sandbox) runAndCheckMatches(ctx context.Context, cmd Command) (int, error) {
	if cmd.Rules == nil || !slices.ContainsFunc(cmd.Regions, func(r workspace.Region) bool { return r.Access == workspace.Writable }) {
		return s.runGuarded(ctx, cmd)
	}
	check, record := matchCheck{cmd.Rules, cmd.Regions}, s.scratch.Path(pendingCheckPrefix+rand.Text())
	// The record is a gob, because JSON would change names that are not UTF-8.
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(check); err != nil {
		return 0, fmt.Errorf("recording the policy's globs: %w", err)
	}
	_ = os.WriteFile(record, encoded.Bytes(), 0o600) // A full volume must not stop the rm that frees it.
	defer func() { _ = os.Remove(record) }()

	status, err := s.runGuarded(ctx, cmd)
	moves, checkErr := s.setAsideNewMatches(context.WithoutCancel(ctx), check)
	if len(moves) > 0 && cmd.SetAside != nil {
		cmd.SetAside(moves)
	}
	if checkErr != nil {
		// The error of the process is dropped, or callers would report a timeout in place of this error.
		return status, fmt.Errorf("the process ran, but what it made against the policy's globs could not all be set aside: %w", checkErr)
	}
	return status, err
}

// recoverMatchChecks runs the checks that a killed Sandbox left pending.
func (s *Sandbox) recoverMatchChecks() {
	records, _ := fs.Glob(os.DirFS(s.scratch.Path(".")), pendingCheckPrefix+"*")
	for _, record := range records {
		record = s.scratch.Path(record)
		var check matchCheck
		encoded, _ := os.ReadFile(record) // An unreadable record fails to decode.
		if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&check); err == nil {
			_, _ = s.setAsideNewMatches(context.Background(), check) // There is no call left to report to.
		}
		_ = os.Remove(record)
	}
}

// matchChecker runs one matchCheck.
type matchChecker struct {
	rules  *workspace.Rules
	access accessMap
	mover  quarantine.Mover
}

func (s *Sandbox) setAsideNewMatches(ctx context.Context, check matchCheck) (moves []Move, err error) {
	top, err := os.OpenFile(s.root.Name(), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	c := &matchChecker{mover: quarantine.Mover{Top: s.root.Name()}, rules: check.Rules, access: newAccessMap(check.Regions)}
	defer c.mover.Relock()
	// A directory that was moved may hold more matches under its new name.
	const maxRounds = 64
	for range maxRounds {
		f := ruleSearch{root: s.root, top: top, cache: s.searches, unlock: c.unlock}
		err = f.run(ctx, check.Rules.Globs)
		before := len(moves)
		for _, found := range f.matches {
			if !c.isNew(found) || s.placeholders.Has(found.path) {
				continue
			}
			name := cmp.Or(found.link, found.name)
			aside, moveErr := c.setAside(name)
			switch {
			case moveErr == nil:
				moves = append(moves, Move{From: name, To: aside})
			case !errors.Is(moveErr, unix.ENOENT) && !errors.Is(moveErr, unix.EROFS): // no process of ours made a file on a read-only volume
				err = cmp.Or(err, fmt.Errorf("moving %.200q: %w", name, moveErr))
			}
		}
		if len(moves) == before {
			return moves, err
		}
	}
	return moves, errors.New("the matches are nested too deeply")
}

func (c *matchChecker) writable(name string) bool { return c.access.at(name) == workspace.Writable }

func (c *matchChecker) isNew(found match) bool {
	return !c.rules.Writable.Has(found.name) && c.writable(found.name) && (found.name == found.link || c.writable(found.path))
}

// setAside moves a file to the nearest free name that the process may write, and returns that name.
func (c *matchChecker) setAside(name string) (string, error) {
	const maxNumber = 10000
	accept := func(candidate string, n int) bool {
		return n < maxNumber && c.writable(candidate) && c.rules.Writable.Has(candidate)
	}
	c.unlock(name)
	for dir := range workspace.PathAndParents(path.Dir(name)) {
		for _, base := range workspace.AsideNames(path.Base(name)) {
			aside, err := c.mover.Move(name, path.Join(dir, base), accept)
			if !errors.Is(err, quarantine.ErrNoName) && !errors.Is(err, unix.ENAMETOOLONG) {
				return aside, err
			}
		}
	}
	return "", errors.New("each name that it could be given also matches a protected glob")
}

// unlock restores write permission on the writable directories down to name, as the process may have removed it with chmod.
func (c *matchChecker) unlock(name string) {
	for _, dir := range slices.Backward(slices.Collect(workspace.PathAndParents(name))) {
		if c.writable(dir) {
			c.mover.Unlock(dir, quarantine.WriteRights)
		}
	}
}

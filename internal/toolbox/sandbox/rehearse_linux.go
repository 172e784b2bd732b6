package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
)

const compareTimeout = 30 * time.Second

// Rehearse runs cmd for at most limit, with all of its writes going to throw-away layers, and discards its output. The
// error is that of ctx, or says why there was no rehearsal.
func (s *Sandbox) Rehearse(ctx context.Context, cmd Command, limit time.Duration) (rehearsal Rehearsal, err error) {
	rehearser, ok := s.backend.(backend.Rehearser)
	if !ok {
		return Rehearsal{}, fmt.Errorf("the %s backend has no throw-away layers; rehearsals need sandbox.backends: [Bubblewrap]", s.backendName)
	}
	if cmd, err = s.applyRules(ctx, cmd); err != nil {
		return Rehearsal{}, err
	}
	dir, err := s.newCallDir("rehearsal")
	if err != nil {
		return Rehearsal{}, err
	}
	defer func() {
		if removal := RemoveAll(dir); removal != nil && err == nil {
			err = fmt.Errorf("removing its layers: %w", removal)
		}
	}()
	var layers []changes.Layer
	// The process gets no proxy, because a request that was sent cannot be undone.
	cmd.Output, cmd.Errors, cmd.Proxy = io.Discard, nil, nil
	running, stop := context.WithTimeout(ctx, limit)
	defer stop()
	rehearsal.Status, err = s.runWith(running, cmd, func(p backend.Process) (status int, err error) {
		status, layers, err = rehearser.Rehearse(running, p, dir)
		return status, err
	})
	rehearsal.Stopped = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
	if err != nil && !rehearsal.Stopped {
		return Rehearsal{}, err
	}
	comparing, stop := context.WithTimeout(ctx, compareTimeout)
	defer stop()
	if rehearsal.Summary, err = changes.Find(comparing, s.root, layers); err != nil {
		return Rehearsal{}, fmt.Errorf("comparing what it left with the workspace: %w", err)
	}
	return rehearsal, nil
}

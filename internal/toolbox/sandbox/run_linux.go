package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Run runs cmd and returns its exit status, which is 128 plus the signal if one ended it. When Run
// returns, every process that cmd started is gone. An error is that of ctx, or says why cmd did not start.
func (s *Sandbox) Run(ctx context.Context, cmd Command) (int, error) {
	defer s.ended.Add(1)
	cmd, err := s.applyRules(ctx, cmd)
	if err != nil {
		return 0, cmp.Or(ctx.Err(), fmt.Errorf("the sandbox cannot start: %w", err))
	}
	if cmd.Approved {
		defer s.sharePackages(ctx, cmp.Or(cmd.Errors, cmd.Output))()
	}
	return s.runWatched(ctx, cmd, func() (int, error) {
		if cmd.GuardGit {
			return s.runGuarded(ctx, cmd)
		}
		return s.run(ctx, cmd, nil)
	})
}

func (s *Sandbox) run(ctx context.Context, cmd Command, stage *stage) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	cmd.Env = s.withLocalClones(cmd.Env)
	l := launch{stage: stage}
	defer func() {
		l.closeFiles()
		s.placeholders.release(l.held)
		s.reserve.refill()
	}()
	var (
		status int
		err    error
	)
	switch {
	case len(cmd.Argv) == 0:
		err = errors.New("the command names no program")
	case s.config.Backend == Bubblewrap:
		status, err = s.runBubblewrap(ctx, &l, cmd)
	case s.config.Backend == Landlock:
		status, err = s.runLandlock(ctx, &l, cmd)
	default:
		err = fmt.Errorf("there is no backend %q; choose %s or %s", s.config.Backend, Bubblewrap, Landlock)
	}
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if err != nil {
		return 0, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	return status, nil
}

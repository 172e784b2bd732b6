package agent

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// maxParallel bounds the calls that run at once, as they share the toolbox's memory.
const maxParallel = 8

// errMustRunAlone keeps a call that needs approval out of a group.
var errMustRunAlone = errors.New("the call needs approval")

// runInParallel runs neighbouring calls that need no approval at once. One that needs approval is asked
// about when the calls before it have ended, and ends before any later one begins. So no call can change
// what a person was shown, and an approved process cannot lift the mounts that confine another.
func (a *agent) runInParallel(ctx context.Context, calls []*call) error {
	var group []*call
	for _, c := range calls {
		c.grouped = true
		_, err := a.clear(ctx, c)
		switch {
		case err == nil:
			group = append(group, c)
		case errors.Is(err, errMustRunAlone):
			if err = a.runGroup(ctx, group); err == nil {
				err = a.runAlone(ctx, c)
			}
			group = nil
		}
		if err := a.recordRefusal(c, err); err != nil {
			return err
		}
	}
	return a.runGroup(ctx, group)
}

func (a *agent) runGroup(ctx context.Context, calls []*call) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, queue := range queues(calls) {
		group.Go(func() error {
			for _, c := range queue {
				err := a.run(groupCtx, c)
				if errors.Is(err, errMustRunAlone) { // the policy or a link has changed since it was judged
					c.grouped = false
				} else if err := a.recordRefusal(c, err); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	// The calls all saw the same deps. Their updates apply in call order, however they finished.
	for _, c := range calls {
		err = errors.Join(err, a.updateDeps(c))
	}
	for _, c := range calls {
		if err == nil && !c.grouped {
			err = a.runAlone(ctx, c)
		}
	}
	return err
}

package dispatch

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// CallAll takes an ordered list of calls to their results. Neighbours that need no approval run at once.
// A call that needs approval is asked about after the calls before it have ended, and ends before any later one begins.
func (d *Dispatcher) CallAll(ctx context.Context, requests []Request) ([]Result, error) {
	var calls []*call
	for _, request := range requests {
		c, err := d.accept(request)
		if err != nil {
			return nil, err
		}
		calls = append(calls, c)
	}
	err := d.completeAll(ctx, calls)
	results := make([]Result, len(calls))
	for i, c := range calls {
		results[i] = c.outcome()
	}
	return results, err
}

func (d *Dispatcher) completeAll(ctx context.Context, calls []*call) error {
	// Release 0.1.0 asked about all calls of a list before it ran any, so its parked runs may have calls open before the one that waits.
	holder := slices.IndexFunc(calls, func(c *call) bool { return c.ID == d.history.lockHolder })
	for _, c := range calls[:max(holder, 0)] {
		c.precedesLockHolder = true
	}
	var group []*call
	for _, c := range calls {
		err := d.withLock(ctx, c, shared, func() error {
			_, err := d.authorize(ctx, c, shared)
			return err
		})
		switch {
		case err == nil:
			group = append(group, c)
		case errors.Is(err, errNeedsApproval):
			if err := d.completeGroup(ctx, group); err != nil {
				return err
			}
			group = nil
			err = d.complete(ctx, c)
		default:
			err = d.recordIfRefused(c, err)
		}
		if err != nil {
			return err
		}
	}
	return d.completeGroup(ctx, group)
}

// completeGroup runs calls at once. Each is judged again, and one that now needs approval runs after the others.
func (d *Dispatcher) completeGroup(ctx context.Context, calls []*call) error {
	postponed := make([]bool, len(calls))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel) // The lock has the same bound, but this makes the calls start in their order.
	for _, queue := range queues(calls) {
		group.Go(func() error {
			for _, i := range queue {
				err := d.withLock(groupCtx, calls[i], shared, func() error { return d.run(groupCtx, calls[i], shared) })
				postponed[i] = errors.Is(err, errNeedsApproval)
				if err != nil && !postponed[i] {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	// The calls all saw the same deps. Their patches apply in the order of the calls, not that of their ends.
	for _, c := range calls {
		err = errors.Join(err, d.patchDeps(c.ID, c.result.Output.DepsPatch))
	}
	for i, c := range calls {
		if err == nil && postponed[i] {
			err = d.complete(ctx, c)
		}
	}
	return err
}

// queues returns the indexes of calls in lists that can run side by side. The calls to one MCP server share a list.
func queues(calls []*call) (all [][]int) {
	queueOf := map[string]int{}
	for i, c := range calls {
		server, isMCP := tool.ServerOf(c.Tool)
		if queue, exists := queueOf[server]; isMCP && exists {
			all[queue] = append(all[queue], i)
			continue
		}
		if isMCP {
			queueOf[server] = len(all)
		}
		all = append(all, []int{i})
	}
	return all
}

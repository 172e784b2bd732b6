package workdir

import (
	"context"
	"errors"

	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository"
)

// Heads asks the repository's server for its default branch, and whether it has the named branches. It waits as a clone does.
func (w *Workdir) Heads(ctx context.Context, names ...string) (defaultBranch string, exists map[string]bool, err error) {
	var recordErr error
	remote := repository.Remote{
		GitSource: *w.Session.Spec.Git(), Network: w.Network, Authorities: w.Authorities,
		Record: func(made egress.Connection) {
			recordErr = errors.Join(recordErr, w.Session.Record(dispatch.ConnectionEntry("", made)))
		},
	}
	isOutage := func(err error) bool { return session.EndingOf(err).Reason == gitOutage.Reason }
	err = w.Session.Retry(ctx, gitOutage, isOutage, func() (err error) {
		defaultBranch, exists, err = w.Repository().Heads(ctx, remote, names...)
		if err == nil || errors.Is(err, toolboxrpc.ErrLost) {
			return err
		}
		return session.Failure(gitOutage.Reason, "While listing the branches of %s: %v.", remote.URL, err)
	})
	return defaultBranch, exists, errors.Join(err, recordErr)
}

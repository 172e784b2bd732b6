package workdir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository"
)

// MaxDelay is long, so that retries with a wrong password do not lock the account.
var gitOutage = session.Outage{Reason: v1alpha1.ReasonGitUnavailable, FirstDelay: time.Second, MaxDelay: 30 * time.Second}

// clone checks out the run's repository, at a commit if at is set. It retries while the server is unavailable or refuses the credential.
func (w *Workdir) clone(ctx context.Context, source v1alpha1.GitSource, at string) (checkout repository.Checkout, err error) {
	lease, err := w.Session.Lease.Await(ctx)
	if err != nil {
		return checkout, err
	}
	var recordErr error
	remote := repository.Remote{
		GitSource: source, At: at, Network: w.Network, Authorities: w.Authorities, Allows: lease.Gate.AllowsGitURL,
		Record: func(made egress.Connection) {
			recordErr = errors.Join(recordErr, w.Session.Record(dispatch.ConnectionEntry("", made)))
		},
	}
	isOutage := func(err error) bool { return session.EndingOf(err).Reason == gitOutage.Reason }
	err = w.Session.Retry(ctx, gitOutage, isOutage, func() (err error) {
		checkout, err = w.Repository().Clone(ctx, remote)
		switch {
		case errors.Is(err, repository.ErrUnavailable):
			return session.Failure(gitOutage.Reason, "While cloning %s: %v.", remote.URL, err)
		case err != nil:
			return fmt.Errorf("cloning %s: %w", remote.URL, err)
		}
		return nil
	})
	return checkout, errors.Join(err, recordErr)
}

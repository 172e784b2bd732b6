package agent

import (
	"context"
	"errors"
	"fmt"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository"
)

func (a *agent) repository() repository.Repository {
	return repository.Repository{Toolbox: a.Git, Mounts: a.volumePaths()}
}

// clone checks the run's repository out. It waits out what can be mended.
func (a *agent) clone(ctx context.Context) (checkout repository.Checkout, err error) {
	t, err := a.awaitTerms(ctx)
	if err != nil {
		return checkout, err
	}
	var recordErr error
	remote := repository.Remote{
		GitSource: *a.spec.Git(), Network: a.Network, Authorities: a.Authorities, Allows: t.gate.AllowsGitURL,
		Record: func(made egress.Connection) { recordErr = errors.Join(recordErr, a.recordConnection("", made)) },
	}
	isOutage := func(err error) bool { return endingOf(err).Reason == gitOutage.reason }
	err = a.keepTrying(ctx, gitOutage, isOutage, func() (err error) {
		switch checkout, err = a.repository().Clone(ctx, remote); {
		case errors.Is(err, repository.ErrUnavailable):
			return failure(gitOutage.reason, "While cloning %s: %v.", remote.URL, err) // should it last
		case err != nil:
			return fmt.Errorf("cloning %s: %w", remote.URL, err)
		}
		return nil
	})
	return checkout, errors.Join(err, recordErr)
}

// checkedOut returns the commit of a git workspace, once that is filled.
func (a *agent) checkedOut() string {
	commit, _ := a.commit.Load().(string)
	return commit
}

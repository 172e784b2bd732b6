package agent

import (
	"context"
	"errors"
	"fmt"
	"path"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

func (a *agent) repository() repository.Repository {
	r := repository.Repository{Toolbox: a.Git}
	for _, volume := range a.spec.Workspace.Volumes {
		r.Mounts = append(r.Mounts, path.Clean(volume.Path))
	}
	return r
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

// patch makes the patch of a git workspace, and says where it is. With no checkout, from is nil.
func (a *agent) patch(ctx context.Context) (from *toolbox.Client, entry toolbox.Entry, err error) {
	if a.checkedOut() == "" {
		return nil, entry, nil
	}
	var outputs []string
	for _, output := range a.spec.OutputPaths() {
		outputs = append(outputs, path.Clean(output))
	}
	if entry, err = a.repository().Patch(ctx, outputs); err != nil {
		return nil, entry, err
	}
	return a.Git, entry, nil
}

// checkedOut returns the commit of a git workspace, once that is filled.
func (a *agent) checkedOut() string {
	commit, _ := a.commit.Load().(string)
	return commit
}

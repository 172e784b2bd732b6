package agent

import (
	"context"
	"errors"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
)

// gitHiding remembers the policies whose hidden files were last taken out of git.
type gitHiding struct {
	sync.Mutex
	policies string
	// key is that of their restrictions.
	key string
}

func restrictionsOf(gate *policy.Gate) repository.Restrictions {
	return repository.Restrictions{Hidden: gate.Hidden(), Regions: gate.Regions(true), Rules: gate.GlobRules(nil)}
}

// hiddenFromGit reports whether this pod has taken out of git what a gate hides.
func (a *agent) hiddenFromGit(gate *policy.Gate) bool {
	a.hiding.Lock()
	defer a.hiding.Unlock()
	return a.hiding.key == restrictionsOf(gate).Key()
}

// hideFromGit takes the files that the policies hide out of the workspace's repository, once for each
// change of the policies. If it cannot, the run fails, as tools could read them.
func (a *agent) hideFromGit(ctx context.Context, t terms) error {
	a.hiding.Lock()
	defer a.hiding.Unlock()
	commit := a.checkedOut()
	if commit == "" || a.hiding.policies == t.policies {
		return nil
	}
	rules := restrictionsOf(t.gate)
	if a.servers.Servers != nil && rules.Key() != a.hiding.key {
		// A server's program could hold the old objects open.
		a.servers.StopPrograms()
	}
	err := a.repository().Hide(ctx, commit, rules)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, toolboxrpc.ErrLost):
		return err
	case err != nil:
		return failure(v1alpha1.ReasonWorkspaceFailed, "The run cannot go on, as git could show files that the policy hides. While %v", err)
	}
	a.hiding.policies, a.hiding.key = t.policies, rules.Key()
	return nil
}

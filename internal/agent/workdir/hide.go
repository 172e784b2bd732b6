package workdir

import (
	"context"
	"errors"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
)

// gitHiding identifies the policies whose hidden files were last removed from git.
type gitHiding struct {
	sync.Mutex
	policies string
	// key identifies what those policies hide and protect.
	key string
}

// HiddenFromGit reports whether this pod has removed a gate's hidden files from git.
func (w *Workdir) HiddenFromGit(gate *policy.Gate) bool {
	w.hiding.Lock()
	defer w.hiding.Unlock()
	return w.hiding.key == repository.RestrictionsOf(gate).Key()
}

// HideFromGit removes the hidden files from the workspace's repository, once for each change of the policies.
// A failure ends the run, as tools could otherwise read those files through git.
func (w *Workdir) HideFromGit(ctx context.Context, lease session.LeaseState, stopServers func()) error {
	return w.hideFromGit(ctx, w.Commit(), lease, stopServers)
}

func (w *Workdir) hideFromGit(ctx context.Context, commit string, lease session.LeaseState, stopServers func()) error {
	w.hiding.Lock()
	defer w.hiding.Unlock()
	if commit == "" || w.hiding.policies == lease.PolicyDigest {
		return nil
	}
	rules := repository.RestrictionsOf(lease.Gate)
	if rules.Key() != w.hiding.key {
		// An MCP server's program could hold the old objects open.
		stopServers()
	}
	err := w.Repository().Hide(ctx, commit, rules)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, toolboxrpc.ErrLost):
		return err
	case err != nil:
		return session.Failure(v1alpha1.ReasonWorkspaceFailed, "The run cannot go on, as git could show files that the policy hides. While %v", err)
	}
	w.hiding.policies, w.hiding.key = lease.PolicyDigest, rules.Key()
	return nil
}

package outputs

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

// protectedFiles are the files that the policy did not let the run write. The archive leaves them out, as the
// kernel cannot stop a process from creating a file that matches a glob, or from putting any path into a commit.
type protectedFiles struct {
	// gate is nil if this pod has never had a policy.
	gate     *policy.Gate
	hasGlobs bool
	// refused is the mildest verdict under which no call can have written. It is approve if no call needed approval.
	refused v1alpha1.Action
}

func (s *Store) protectedFiles() protectedFiles {
	p := protectedFiles{gate: s.Session.Lease.LastGate(), refused: v1alpha1.ActionBlock}
	p.hasGlobs = p.gate != nil && p.gate.GlobRules(nil) != nil
	if s.Session.Usage.Total().Verdicts.Approve == 0 {
		p.refused = v1alpha1.ActionApprove
	}
	return p
}

// coversNew reports whether a new file matches a protected glob, or is one that the toolbox has set aside for that.
func (p protectedFiles) coversNew(name string) bool {
	return p.hasGlobs && !workspace.InGitDir(name) && (workspace.IsSetAside(name) || p.gate.Protects(name, v1alpha1.ActionBlock))
}

// coversCommitted reports whether the policy forbade a change that exists only in a commit.
func (p protectedFiles) coversCommitted(name string) bool {
	return p.coversNew(name) || p.gate != nil && !workspace.InGitDir(name) && p.gate.Protects(name, p.refused)
}

func (l *lister) omitProtected(name string) {
	l.outputs.omit(output{Entry: toolboxrpc.Entry{Path: name}}, v1alpha1.NotKeptProtected, "the policy did not let the run write it")
}

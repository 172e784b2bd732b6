// Package landlock confines a process with Landlock and seccomp, on nodes that allow no user namespaces.
//
// Three things replace the namespaces. A Landlock ruleset limits files and signals. A seccomp filter refuses the
// network, and sends the system calls that Landlock cannot judge to a supervisor in the toolbox. A reaper process ends
// everything that the command started.
package landlock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"

	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

var writeRefusal = regexp.MustCompile(`(?i)permission denied|\bEACCES\b|readonly database`)

// Backend implements backend.Backend.
type Backend struct {
	tmp     string
	scratch *scratch.Dir
}

// New returns a Backend. tmp is the shared temporary directory, or "" for the default.
func New(tmp string, dir *scratch.Dir) *Backend { return &Backend{tmp: tmp, scratch: dir} }

// Traits implements backend.Backend.
func (*Backend) Traits() backend.Traits {
	return backend.Traits{
		RealPaths: true, RulePerEntry: true, WriteRefusal: writeRefusal,
		BreachRemedy: "use a node whose kernel enforces Landlock and seccomp, or set sandbox.backends: [Bubblewrap]",
		// The supervisor gets EPERM from process_vm_readv, and passes it on as the result of chmod.
		FaultRemedies: []backend.Remedy{{
			Symptom: "operation not permitted",
			Advice: "for chmod and the proxy, the toolbox must be allowed to trace its own processes; set the node's sysctl " +
				"kernel.yama.ptrace_scope to 0 or 1, which from 3 takes a reboot, or set sandbox.backends: [Bubblewrap]",
		}},
	}
}

// Prepare implements backend.Backend. Landlock has nothing to prepare.
func (*Backend) Prepare() error { return nil }

// Run implements backend.Backend.
func (b *Backend) Run(ctx context.Context, p backend.Process) (int, error) {
	if err := checkABI(llsyscall.LandlockGetABIVersion()); err != nil {
		return 0, err
	}
	call, err := b.scratch.NewCallDir("call")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(call) }()
	w, err := p.OpenWorkspace()
	if err != nil {
		return 0, err
	}
	dirs, err := b.newLayout(w.Top.File, call, p)
	if err != nil {
		return 0, err
	}
	rules, err := newRuleset(llsyscall.RulesetAttr{
		HandledAccessFS:  uint64(allRights),
		HandledAccessNet: llsyscall.AccessNetBindTCP | llsyscall.AccessNetConnectTCP,
		Scoped:           llsyscall.ScopeSignal | llsyscall.ScopeAbstractUnixSocket,
	})
	if err != nil {
		return 0, err
	}
	p.Own(rules.File)
	s := &supervisor{proxy: backend.NewForwarder(p.Proxy)}
	if err := errors.Join(allowImage(p.Resources, rules, dirs, &s.paths), allowOwnFiles(rules, dirs, &s.paths)); err != nil {
		return 0, err
	}
	open := func(name string, create bool) (region.File, error) { return p.OpenRegion(w, name, create) }
	builder := ruleBuilder{rules: rules, top: dirs.workspace, open: open, paths: &s.paths}
	if _, err := builder.grant(w.Regions, w.Top, w.Regions.Own); err != nil {
		return 0, err
	}
	if note := builder.note(); note != "" && p.Note != nil {
		p.Note(note)
	}
	if wrapper := p.GitWrapper(w.Regions, dirs.workspace); wrapper != "" {
		bin := filepath.Join(dirs.call, "bin")
		// If the volume is full, the process runs without the wrapper, so that it can free space.
		if err := b.scratch.RetryWhenFull(func() error { return writeProgram(bin, "git", wrapper) }); err == nil {
			p = p.WithFirstInPath(bin)
		}
	}
	spec, err := dirs.execSpec(p)
	if err != nil {
		return 0, err
	}
	spec.OpensDirs = len(s.paths.listable) > 0
	return runReaper(ctx, p, dirs.workspace, rules, spec, s)
}

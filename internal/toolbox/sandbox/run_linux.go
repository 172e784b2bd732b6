package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/bubblewrap"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/landlock"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

func newBackend(config Config, dir *scratch.Dir) (backend.Backend, error) {
	switch config.Backend {
	case Bubblewrap:
		return bubblewrap.New(config.Bwrap, dir), nil
	case Landlock:
		return landlock.New(config.Tmp, dir), nil
	}
	return nil, fmt.Errorf("there is no backend %q; choose %s or %s", config.Backend, Bubblewrap, Landlock)
}

// setUp does what is needed once before the first process.
func (s *Sandbox) setUp() error {
	if err := s.scratch.Create(); err != nil {
		return fmt.Errorf("preparing the scratch directory, which must be writable: %w", err)
	}
	if err := helper.CloseAllOnExec(); err != nil {
		return fmt.Errorf("listing the open descriptors: %w", err)
	}
	return s.backend.Prepare()
}

// Run runs cmd and returns its exit status, which is 128 plus the signal number if a signal ended it. When Run returns,
// every process that cmd started has ended. The error is that of ctx, or says why cmd did not start.
func (s *Sandbox) Run(ctx context.Context, cmd Command) (int, error) {
	cmd, err := s.applyRules(ctx, cmd)
	if err != nil {
		return 0, cmp.Or(ctx.Err(), fmt.Errorf("the sandbox cannot start: %w", err))
	}
	if cmd.Approved {
		defer s.sharePackages(ctx, cmp.Or(cmd.Errors, cmd.Output))()
	}
	return s.runAndCheckMatches(ctx, cmd)
}

// run runs cmd in a sandbox, without the checks that Run makes before and after.
func (s *Sandbox) run(ctx context.Context, cmd Command) (int, error) {
	return s.runWith(ctx, cmd, func(p backend.Process) (int, error) { return s.backend.Run(ctx, p) })
}

// runWith translates cmd for the backend, calls start, and then releases what the sandbox held.
func (s *Sandbox) runWith(ctx context.Context, cmd Command, start func(backend.Process) (int, error)) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if len(cmd.Argv) == 0 {
		return 0, errors.New("the sandbox cannot start: the command names no program")
	}
	resources := &backend.Resources{Placeholders: s.placeholders}
	defer s.scratch.RefillReserve()
	defer resources.Release()
	if err := s.prepare(); err != nil {
		return 0, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	p := backend.Process{
		Argv: cmd.Argv, Script: cmd.Script, CABundle: cmd.CABundle, Approved: cmd.Approved, WrapGit: cmd.WrapGit,
		Env: s.withLocalClones(cmd.Env), Proxy: cmd.Proxy, Note: cmd.Note,
		Input: cmd.Input, Output: cmd.Output, Errors: cmd.Errors, Resources: resources,
		OpenWorkspace: func() (backend.Workspace, error) { return s.openWorkspace(ctx, resources, cmd) },
	}
	if cmd.Outbox != nil {
		p.Outbox = cmd.Outbox.dir.Name()
	}
	status, err := start(p)
	if err != nil {
		return 0, cmp.Or(ctx.Err(), fmt.Errorf("the sandbox cannot start: %w", err))
	}
	return status, nil
}

// openWorkspace opens the workspace, and builds the tree of cmd's regions and hidden files.
func (s *Sandbox) openWorkspace(ctx context.Context, resources *backend.Resources, cmd Command) (backend.Workspace, error) {
	tree, err := region.NewTree(s.root, cmd.Regions)
	if err != nil {
		return backend.Workspace{}, err
	}
	top, err := s.root.Open(".")
	if err != nil {
		return backend.Workspace{}, fmt.Errorf("opening the workspace: %w", err)
	}
	resources.Own(top)
	if err := s.hideMatches(ctx, top, tree, cmd); err != nil {
		return backend.Workspace{}, fmt.Errorf("applying sandbox.hidden: %w", err)
	}
	return backend.Workspace{Root: s.root, Top: region.File{File: top, Type: fs.ModeDir}, Regions: tree}, nil
}

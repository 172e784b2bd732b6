//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

var errNeedsLinux = errors.New("the sandbox needs Linux; run this in a Linux machine or container")

func newBackend(Config, *scratch.Dir) (backend.Backend, error) { return nil, errNeedsLinux }

func (*Sandbox) setUp() error { return errNeedsLinux }

// Run fails, as sandboxes need Linux.
func (*Sandbox) Run(context.Context, Command) (int, error) { return 0, errNeedsLinux }

// Rehearse fails, as sandboxes need Linux.
func (*Sandbox) Rehearse(context.Context, Command, time.Duration) (Rehearsal, error) {
	return Rehearsal{}, errNeedsLinux
}

// Probe fails, as sandboxes need Linux.
func (*Sandbox) Probe(context.Context) error { return errNeedsLinux }

// Fingerprint fails, as sandboxes need Linux.
func (*Sandbox) Fingerprint(context.Context, Command) (string, error) { return "", errNeedsLinux }

func (*Sandbox) recoverMatchChecks() {}

// hiddenLinks returns nothing, as globs are searched only on Linux.
func (*Sandbox) hiddenLinks(context.Context, []string, workspace.Globs) ([]workspace.Link, error) {
	return nil, nil
}

//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

func prepare(string) ([]string, error) {
	return nil, errors.New("the sandbox needs Linux; run this in a Linux machine or container")
}

// Run fails, as there is no bubblewrap on this system.
func (s *Sandbox) Run(context.Context, Command) (int, error) {
	_, err := s.base()
	return 0, err
}

// Rehearse fails, as there is no bubblewrap on this system.
func (s *Sandbox) Rehearse(context.Context, Command, time.Duration) (Rehearsal, error) {
	_, err := s.base()
	return Rehearsal{}, err
}

// Probe fails, as there is no bubblewrap on this system.
func (s *Sandbox) Probe(context.Context) error {
	_, err := s.base()
	return err
}

// Shape fails, as there is no bubblewrap on this system.
func (s *Sandbox) Shape(context.Context, Command) (string, error) {
	_, err := s.base()
	return "", err
}

func (s *Sandbox) recoverWatches() {}

// hiddenLinks finds none, as globs are searched only on Linux.
func (s *Sandbox) hiddenLinks(context.Context, []string, workspace.Globs) ([]workspace.Link, error) {
	return nil, nil
}

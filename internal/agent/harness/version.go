package harness

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	versionTimeout = 2 * time.Minute
	// maxVersionOutput bounds what is read, and maxVersion what is kept.
	maxVersionOutput, maxVersion = 64 << 10, 200
)

var versionNumber = regexp.MustCompile(`\d+\.\d[\w.+-]*`)

// checkVersion finds out whether the image has the program, and warns once of a version that was not tested.
func (d *Driver) checkVersion(ctx context.Context) error {
	spec := d.session.Spec.Harness
	output, err := d.readVersion(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, toolboxrpc.ErrLost):
		return err
	case err != nil:
		return session.Failure(v1alpha1.ReasonHarnessUnavailable,
			"The image %s cannot run \"%s --version\"; create a new run whose spec.harness.image has %s on its PATH, built for the node's architecture. The cause: %s",
			spec.Image, d.adapter.Program, d.adapter.Program, text.Line(err.Error(), maxQuoted))
	}
	version := text.Line(output, maxVersion)
	if version == "" {
		version = "none"
	}
	if version == d.version {
		return nil
	}
	if err := d.record(journal.Entry{Reason: journal.HarnessVersion, Text: version}); err != nil {
		return err
	}
	if slices.Contains(versionNumber.FindAllString(output, -1), d.adapter.Tested) {
		return nil
	}
	err = d.session.Progress.Warn(ctx, v1alpha1.ReasonHarnessUntested, "The harness %s was tested with version %s, and the image has: %s", spec.Name, d.adapter.Tested, version)
	if err != nil {
		slog.Warn("Could not report the harness's version", "error", err)
	}
	return nil
}

func (d *Driver) readVersion(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	program, err := d.config.Toolbox.Start(ctx, toolboxrpc.Resident{Command: []string{d.adapter.Program, "--version"}})
	if err != nil {
		return "", err
	}
	defer func() { _ = program.Close() }()
	defer context.AfterFunc(ctx, func() { _ = program.Close() })()

	output, err := io.ReadAll(io.LimitReader(program, maxVersionOutput))
	exit, exited := errors.AsType[*toolboxrpc.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", errors.New("it did not end within " + versionTimeout.String())
	case exited && exit.Failed:
		return "", errors.New(exit.Text)
	case exited:
		err = nil
	}
	return string(output), err
}

package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Archive returns a run's stored outputs and journal, checked against their digest. An archive in S3 may be of any size,
// so it is streamed to a temporary file, which Close removes. If the run has just replaced its snapshot, Archive updates
// *run and returns the new archive.
func (c *Client) Archive(ctx context.Context, run *v1alpha1.AgentRun) (io.ReadSeekCloser, error) {
	stored := run.Status.Outputs
	switch {
	case stored == nil && run.Status.Phase.Final():
		return nil, fmt.Errorf("the run %s ended as %s and stored nothing", run.Name, run.Status.Phase)
	case stored == nil:
		return nil, commandError{
			fmt.Errorf("the run %s has not ended or waited for long, so it has stored nothing yet", run.Name),
			"follow it with: kubectl gatehouse logs -f " + run.Name,
		}
	}
	content, err := c.open(ctx, run)
	if err != nil && stored.IsSnapshot() {
		// The snapshot may have been replaced since the run was read.
		now, getErr := get[v1alpha1.AgentRun](ctx, c.gatehouse, run.Namespace, agentRuns, run.Name)
		if getErr == nil && now.UID == run.UID && now.Status.Outputs != nil {
			*run = *now
			return c.open(ctx, run)
		}
	}
	return content, err
}

func (c *Client) open(ctx context.Context, run *v1alpha1.AgentRun) (io.ReadSeekCloser, error) {
	if run.Status.Outputs.S3 != nil {
		return c.download(ctx, run)
	}
	return c.fromConfigMaps(ctx, run, run.Status.Outputs)
}

func (c *Client) fromConfigMaps(ctx context.Context, run *v1alpha1.AgentRun, stored *v1alpha1.StoredOutputs) (io.ReadSeekCloser, error) {
	content, err := c.readParts(ctx, run.Namespace, stored.ConfigMaps)
	if err != nil {
		return nil, fmt.Errorf("reading the archive of %s: %w", run.Name, err)
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(content)) != stored.Digest {
		return nil, fmt.Errorf("the archive of %s does not have the digest in its status: its ConfigMaps were changed", run.Name)
	}
	return inMemory{bytes.NewReader(content)}, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// WithClaimHint adds the run's PersistentVolumeClaim to err, if the run ended without success. The volume may hold work
// that the archive lacks.
func WithClaimHint(run *v1alpha1.AgentRun, err error) error {
	if phase := run.Status.Phase; err == nil || run.Status.ClaimName == "" || !phase.Final() || phase == v1alpha1.RunSucceeded {
		return err
	}
	return fmt.Errorf("%w\nIts workspace and journal are on the PersistentVolumeClaim %s, until the run is deleted", err, run.Status.ClaimName)
}

package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/owned"
	"gatehouse.dev/gatehouse/internal/protocol"
	"gatehouse.dev/gatehouse/internal/runstatus"
)

// partSize stays below the 1 MiB that a ConfigMap holds.
const partSize = 1_000_000

type none struct{}

// start pins the caller to the run. The write is guarded, so of two processes only one succeeds.
func (g *gateway) start(ctx context.Context, who caller, request protocol.Start) (none, error) {
	return none{}, refuseInvalid(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		if run.Status.AgentID == "" {
			now := metav1.Now()
			run.Status.AgentID, run.Status.Sandbox, run.Status.StartTime = who.agentID, request.Sandbox, &now
			runstatus.Set(run, runstatus.Working, now.Time)
		}
	}))
}

func (g *gateway) progress(ctx context.Context, who caller, request protocol.Progress) (none, error) {
	return none{}, refuseInvalid(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		run.Status.Usage = request.Usage
		if waiting := request.Waiting; waiting.Reason != "" {
			runstatus.SetCondition(run, v1alpha1.ConditionAgentWaiting, metav1.ConditionTrue, waiting.Reason, waiting.Message, time.Now())
		} else {
			meta.RemoveStatusCondition(&run.Status.Conditions, v1alpha1.ConditionAgentWaiting)
		}
	}))
}

// finish stores the archive first, so that a run which shows as finished always has its outputs.
func (g *gateway) finish(ctx context.Context, who caller, request protocol.Finish) (none, error) {
	if run, err := g.liveRun(ctx, who); err != nil || who.hasFinished(run) {
		return none{}, err
	}
	if request.Phase != "" && !request.Phase.Final() {
		return none{}, protocol.Errorf(protocol.StatusRefused, "a run cannot end as %q", request.Phase)
	}
	outputs, err := g.storeArchive(ctx, who.run, request.Archive)
	if err != nil {
		return none{}, err
	}
	return none{}, refuseInvalid(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		run.Status.Output, run.Status.Outputs, run.Status.Usage = request.Output, outputs, request.Usage
		if request.Phase != "" {
			runstatus.Set(run, runstatus.State{Phase: request.Phase, Reason: request.Reason, Message: request.Message}, time.Now())
		}
	}))
}

// storeArchive puts an archive into ConfigMaps that the run owns. They are named from their content,
// so a request that is repeated meets the parts that it has stored already.
func (g *gateway) storeArchive(ctx context.Context, run *v1alpha1.AgentRun, archive []byte) (*v1alpha1.StoredOutputs, error) {
	switch {
	case len(archive) == 0:
		return nil, nil
	case len(archive) > protocol.MaxArchive:
		return nil, protocol.Errorf(protocol.StatusRefused, "the archive has %d bytes; at most %d are stored", len(archive), protocol.MaxArchive)
	}
	sum := sha256.Sum256(archive)
	stored := &v1alpha1.StoredOutputs{Bytes: int64(len(archive)), Digest: fmt.Sprintf("sha256:%x", sum)}
	for part := range slices.Chunk(archive, partSize) {
		configMap := &corev1.ConfigMap{
			ObjectMeta: owned.Meta(run, fmt.Sprintf("out-%x-%d", sum[:6], len(stored.ConfigMaps))),
			Immutable:  new(true),
			BinaryData: map[string][]byte{v1alpha1.OutputPartKey: part},
		}
		if err := g.storePart(ctx, configMap); err != nil {
			return nil, refuseInvalid(fmt.Errorf("storing the outputs: %w", err))
		}
		stored.ConfigMaps = append(stored.ConfigMaps, configMap.Name)
	}
	return stored, nil
}

// storePart looks before it creates, because a quota also counts, and refuses, the attempt to create
// what exists.
func (g *gateway) storePart(ctx context.Context, part *corev1.ConfigMap) error {
	existing := &corev1.ConfigMap{}
	switch err := g.Live.Get(ctx, client.ObjectKeyFromObject(part), existing); {
	case apierrors.IsNotFound(err):
		return g.Client.Create(ctx, part)
	case err != nil:
		return err
	case !bytes.Equal(existing.BinaryData[v1alpha1.OutputPartKey], part.BinaryData[v1alpha1.OutputPartKey]):
		return protocol.Errorf(protocol.StatusRefused, "the ConfigMap %s is in the way of the outputs; delete it", part.Name)
	}
	return nil
}

// refuseInvalid passes on the API server's refusals as such, so that the agent does not retry blindly.
func refuseInvalid(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsBadRequest(err) {
		return protocol.Errorf(protocol.StatusRefused, "%v", err)
	}
	return err
}

package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/owned"
	"gatehouse.dev/gatehouse/internal/protocol"
)

// partSize stays below the 1 MiB that a ConfigMap holds.
const partSize = 1_000_000

// storeParts puts data into ConfigMaps that the run owns. They are named from their content,
// so a request that is repeated meets the parts that it has stored already.
func (g *gateway) storeParts(ctx context.Context, run *v1alpha1.AgentRun, kind string, data []byte) (*v1alpha1.StoredOutputs, error) {
	switch {
	case len(data) == 0:
		return nil, nil
	case len(data) > protocol.MaxArchive:
		return nil, protocol.Errorf(protocol.StatusRefused, "the archive has %d bytes; at most %d are stored", len(data), protocol.MaxArchive)
	}
	sum := sha256.Sum256(data)
	stored := &v1alpha1.StoredOutputs{Bytes: int64(len(data)), Digest: fmt.Sprintf("sha256:%x", sum)}
	for part := range slices.Chunk(data, partSize) {
		configMap := &corev1.ConfigMap{
			ObjectMeta: owned.Meta(run, fmt.Sprintf("%s-%x-%d", kind, sum[:6], len(stored.ConfigMaps))),
			Immutable:  new(true),
			BinaryData: map[string][]byte{v1alpha1.OutputPartKey: part},
		}
		if err := g.storePart(ctx, configMap); err != nil {
			return nil, refuseInvalid(fmt.Errorf("storing the ConfigMap %s: %w", configMap.Name, err))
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
		return protocol.Errorf(protocol.StatusRefused, "the ConfigMap %s is in the way; delete it", part.Name)
	}
	return nil
}

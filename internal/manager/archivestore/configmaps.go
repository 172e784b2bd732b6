// Package archivestore stores a run's archives: in ConfigMaps that the run owns, or in the installation's default S3
// store.
package archivestore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// partSize stays below the 1 MiB that a ConfigMap holds.
const partSize = 1_000_000

// ErrRefused marks an error that a retry cannot fix.
var ErrRefused = errors.New("cannot be stored")

// ConfigMaps stores data that is too large for one object, split into parts of one ConfigMap each.
type ConfigMaps struct {
	Client client.Writer
	// APIReader reads from the API server, as the cache holds no ConfigMaps.
	APIReader client.Reader
}

// Put stores data. Part names derive from the content, so a repeated Put reuses the parts that already exist.
func (s ConfigMaps) Put(ctx context.Context, run *v1alpha1.AgentRun, kind string, data []byte) (*v1alpha1.StoredOutputs, error) {
	switch {
	case len(data) == 0:
		return nil, nil
	case len(data) > gatewayrpc.MaxArchive:
		return nil, fmt.Errorf("the archive %w: it has %d bytes, and at most %d fit", ErrRefused, len(data), gatewayrpc.MaxArchive)
	}
	sum := sha256.Sum256(data)
	stored := &v1alpha1.StoredOutputs{Bytes: int64(len(data)), Digest: fmt.Sprintf("sha256:%x", sum)}
	for part := range slices.Chunk(data, partSize) {
		configMap := &corev1.ConfigMap{
			ObjectMeta: owned.Meta(run, partSuffix(kind, sum, len(stored.ConfigMaps))),
			Immutable:  new(true),
			BinaryData: map[string][]byte{v1alpha1.OutputPartKey: part},
		}
		if err := s.putPart(ctx, configMap); err != nil {
			return nil, fmt.Errorf("storing the ConfigMap %s: %w", configMap.Name, err)
		}
		stored.ConfigMaps = append(stored.ConfigMaps, configMap.Name)
	}
	return stored, nil
}

// PartNames returns the names that Put gives to the parts of data.
func PartNames(run *v1alpha1.AgentRun, kind string, data []byte) (names []string) {
	sum := sha256.Sum256(data)
	for range slices.Chunk(data, partSize) {
		names = append(names, owned.Name(run, partSuffix(kind, sum, len(names))))
	}
	return names
}

func partSuffix(kind string, sum [sha256.Size]byte, index int) string {
	return fmt.Sprintf("%s-%x-%d", kind, sum[:6], index)
}

// Delete deletes those of the named ConfigMaps that exist, and that the run owns.
func (s ConfigMaps) Delete(ctx context.Context, run *v1alpha1.AgentRun, names []string) error {
	for _, name := range names {
		part := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
		err := s.APIReader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, part)
		if err == nil && metav1.IsControlledBy(part, run) {
			err = s.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: part.ObjectMeta}, client.Preconditions{UID: &part.UID})
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the ConfigMap %s: %w", name, err)
		}
	}
	return nil
}

// putPart reads before it creates, because a full quota refuses even a create of an object that exists.
func (s ConfigMaps) putPart(ctx context.Context, part *corev1.ConfigMap) error {
	existing := &corev1.ConfigMap{}
	switch err := s.APIReader.Get(ctx, client.ObjectKeyFromObject(part), existing); {
	case apierrors.IsNotFound(err):
		return s.Client.Create(ctx, part)
	case err != nil:
		return err
	case !bytes.Equal(existing.BinaryData[v1alpha1.OutputPartKey], part.BinaryData[v1alpha1.OutputPartKey]):
		return fmt.Errorf("it %w, as another of that name is in the way; delete that", ErrRefused)
	}
	return nil
}

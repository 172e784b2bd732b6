package archivestore

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// S3 is the default store, for runs that name no store. Only the manager has its keys. It writes one object for each
// run, named from the run's namespace, name and UID. People read the object through a signed link in a ConfigMap of the
// run, so the right to read ConfigMaps is the right to read archives.
type S3 struct {
	// Spec's Secret is in the manager's namespace, and mounted at KeysDir.
	Spec    v1alpha1.S3Store
	KeysDir string
	// Authorities and Proxy are the outbound CA bundle and proxy.
	Authorities string
	Proxy       func(*http.Request) (*url.URL, error)

	addressing s3store.Addressing
}

// Object returns the object of a run.
func (s *S3) Object(run *v1alpha1.AgentRun) (*s3store.Object, error) {
	return s3store.New(s3store.Config{
		Endpoint: s.Spec.Endpoint, Region: s.Spec.Region, S3Object: s3spec.Object(s.Spec, run.ObjectMeta),
		Secret: s.key, Authorities: s.Authorities, Proxy: s.Proxy, Addressing: &s.addressing,
	})
}

// Holds reports whether a run's status names its object in this store.
func (s *S3) Holds(run *v1alpha1.AgentRun) bool {
	stored := run.Status.Outputs
	return stored != nil && stored.S3 != nil && *stored.S3 == s3spec.Object(s.Spec, run.ObjectMeta)
}

func (s *S3) key(name string) (string, error) {
	value, err := os.ReadFile(filepath.Join(s.KeysDir, name))
	if os.IsNotExist(err) {
		return "", fmt.Errorf("the Secret %s of the chart's archives.s3 lacks it, or is not in the manager's namespace", s.Spec.SecretRef.Name)
	}
	return strings.TrimSpace(string(value)), err
}

// WriteLink signs a new link to a run's object, and writes it to the run's link ConfigMap.
func (s *S3) WriteLink(ctx context.Context, writer client.Writer, apiReader client.Reader, run *v1alpha1.AgentRun) error {
	object, err := s.Object(run)
	if err != nil {
		return err
	}
	link, err := object.Link(ctx)
	if err != nil {
		return err
	}
	wanted, existing := &corev1.ConfigMap{ObjectMeta: owned.Meta(run, s3spec.LinkSuffix), Data: map[string]string{
		s3spec.LinkURLKey: link, s3spec.LinkEndpointKey: s.Spec.Endpoint, s3spec.LinkRegionKey: s.Spec.Region, v1alpha1.AuthorityKey: s.certificates(),
	}}, &corev1.ConfigMap{}
	err = apiReader.Get(ctx, client.ObjectKeyFromObject(wanted), existing)
	switch {
	case apierrors.IsNotFound(err):
		err = writer.Create(ctx, wanted)
	case err != nil:
	case !metav1.IsControlledBy(existing, run):
		err = fmt.Errorf("another of that name is in the way; delete it with: kubectl delete configmap %s", wanted.Name)
	default:
		existing.Data = wanted.Data
		err = writer.Update(ctx, existing)
	}
	if err != nil {
		return fmt.Errorf("writing the archive's link to the ConfigMap %s: %w", wanted.Name, err)
	}
	return nil
}

// certificates returns the Secret's CA certificates, without any private key that was stored with them.
func (s *S3) certificates() string {
	authority, _ := s.key(v1alpha1.AuthorityKey) // It is optional.
	var kept []byte
	for block, rest := pem.Decode([]byte(authority)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return string(kept)
}

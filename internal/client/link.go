package client

import (
	"cmp"
	"context"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/s3spec"
	"gatehouse.dev/gatehouse/internal/s3store"
)

// downloader copies at most limit bytes of an archive in S3 to w.
type downloader func(ctx context.Context, w io.Writer, limit int64) error

// downloaderFor reads from the run's own store with keys, and from the installation's by the run's link.
func (c *Client) downloaderFor(ctx context.Context, run *v1alpha1.AgentRun) (downloader, error) {
	if store := run.Spec.S3(); store != nil {
		object, err := c.s3Object(ctx, run, store)
		return object.Download, err
	}
	var configMap corev1.ConfigMap
	if err := in(c.core.Get(), run.Namespace, "configmaps").Name(owned.Name(run, s3spec.LinkSuffix)).Do(ctx).Into(&configMap); err != nil {
		return nil, fmt.Errorf("the archive of %s is in the installation's S3 store, and the link to it cannot be read: %w. "+
			"If it was deleted, the manager writes it again within a day, or when it starts", run.Name, err)
	}
	link := configMap.Data
	object, err := s3store.New(s3store.Config{
		Endpoint: cmp.Or(c.S3.Endpoint, link[s3spec.LinkEndpointKey]), ServerName: tunnelledName(c.S3.Endpoint, link[s3spec.LinkEndpointKey]),
		Region: link[s3spec.LinkRegionKey], S3Object: *run.Status.Outputs.S3, Secret: ownKey, Authorities: link[v1alpha1.AuthorityKey],
	})
	if c.S3.OwnKeys {
		return object.Download, err
	}
	return func(ctx context.Context, w io.Writer, limit int64) error {
		return object.DownloadLink(ctx, link[s3spec.LinkURLKey], c.S3.Endpoint != "", w, limit)
	}, err
}

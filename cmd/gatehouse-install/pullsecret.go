package main

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// isPublic reports whether the registry serves a pushed image to a client without credentials.
func (r destination) isPublic(ctx context.Context, image string) bool {
	reference, err := name.ParseReference(image, r.options...)
	if err != nil {
		return false
	}
	_, err = remote.Head(reference, remote.WithContext(ctx))
	return err == nil
}

// pullAdvice says how the nodes get to pull the images, or returns "" if they need nothing. The installer creates no
// Secret itself: the credentials that it has can push, and would be readable in each namespace.
func (i *installer) pullAdvice(ctx context.Context, registry destination, image string) string {
	create := func(secret string) string {
		return fmt.Sprintf("  kubectl -n NAMESPACE create secret docker-registry %s --docker-server %s --docker-username USER --docker-password TOKEN\n",
			secret, registry.host)
	}
	switch {
	case i.pullSecret != "":
		return fmt.Sprintf("The pull Secret must exist in %s, and in each namespace that has runs. Pods wait until it does:\n%s", i.namespace, create(i.pullSecret))
	case registry.isPublic(ctx, image):
		return ""
	default:
		return fmt.Sprintf("%s does not serve the images without credentials. Unless the nodes have their own, or the release has a pull Secret,\n"+
			"create one in %s and in each namespace that has runs:\n%s"+
			"Then name it with --pull-secret registry, or in the chart's manager.imagePullSecrets.\n", registry.host, i.namespace, create("registry"))
	}
}

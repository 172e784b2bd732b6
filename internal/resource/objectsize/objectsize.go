// Package objectsize recognizes the refusal of an object that is too large for the cluster to store.
package objectsize

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Advice says how to make a run or a batch smaller.
const Advice = "move large files to workspace.configMaps or a repository, and a batch's items to itemsFrom"

// Exceeded reports whether a write was refused for its size. The API server answers 413 only above its own limit of 3 MiB.
// It passes on the refusals of etcd, at 1.5 MiB by default, and of its gRPC client, at 2 MiB, as a 500 with no reason.
func Exceeded(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	message := status.ErrStatus.Message
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) &&
		(strings.Contains(message, "etcdserver: request is too large") || strings.Contains(message, "message larger than max"))
}

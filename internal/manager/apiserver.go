package manager

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ping asks for /livez, which every account may read, unlike the paths below it.
func ping(ctx context.Context, api discovery.DiscoveryInterface) error {
	return api.RESTClient().Get().AbsPath("/livez").Do(ctx).Error()
}

// awaitAPIServer returns once the API server answers, or ctx has ended. A leader that loses it exits. If it
// went on exiting, the kubelet's back-off would keep it away for minutes after the outage.
func awaitAPIServer(ctx context.Context, cluster *rest.Config) error {
	config := rest.CopyConfig(cluster)
	config.Timeout = 5 * time.Second
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := ping(ctx, api)
		if err != nil {
			ctrl.Log.Info("Waiting for the API server", "cause", err)
		}
		return err == nil, nil
	})
}

// strictReader reads past the cache. Its NotFound ends runs and rejects calls, so it must be the API
// server's word on the object, and not the bare 404 of a proxy or of a server that lacks the kind as yet.
type strictReader struct{ client.Reader }

func (r strictReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Reader.Get(ctx, key, object, options...)
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return err
}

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

// ping requests /livez. Every account may read that path, but not the paths below it.
func ping(ctx context.Context, api discovery.DiscoveryInterface) error {
	return api.RESTClient().Get().AbsPath("/livez").Do(ctx).Error()
}

// awaitAPIServer waits until the API server answers or ctx ends. A leader exits when it loses the API server. If the
// restarted manager exited too, the kubelet's back-off would keep it down for minutes after the outage.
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

// strictReader reads from the API server, and returns NotFound only if the API server says that the object is missing.
// NotFound ends runs and rejects calls, so a bare 404 from a proxy or a starting server must not count.
type strictReader struct{ client.Reader }

func (r strictReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := r.Reader.Get(ctx, key, object, options...)
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return err
}

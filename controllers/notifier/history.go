package notifier

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// historyAnnotation holds the history, as JSON. It is on a Lease, because the manager may update only the ConfigMaps of runs.
const historyAnnotation = "gatehouse.dev/notification-routes"

// history lists the routes of the last maxAge, oldest first. It lets a starting manager tell an event that is still due from
// one that happened before its receiver was configured.
type history []period

type period struct {
	Since time.Time `json:"since"`
	// Routes holds the route of each named receiver.
	Routes map[string]notify.Route `json:"routes"`
}

// routeAt returns the route that a receiver had at a time. If it had none, the route covers nothing.
func (h history) routeAt(receiver string, at time.Time) notify.Route {
	for _, p := range slices.Backward(h) {
		if !p.Since.After(at) {
			return p.Routes[receiver]
		}
	}
	return notify.Route{}
}

// recordRoutes adds the present routes to the stored history if they have changed, and returns the history.
func (all *Notifiers) recordRoutes(ctx context.Context) (h history, err error) {
	// The times in a status are cut to the second too.
	present := period{Since: time.Now().UTC().Truncate(time.Second), Routes: map[string]notify.Route{}}
	for _, receiver := range all.Receivers {
		if receiver.Name != "" {
			present.Routes[receiver.Name] = receiver.Route
		}
	}
	if len(present.Routes) == 0 {
		return nil, nil
	}
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() error {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: all.Lease.Namespace, Name: all.Lease.Name}}
		if err := all.APIReader.Get(ctx, all.Lease, lease); client.IgnoreNotFound(err) != nil {
			return err
		}
		h = historyOf(lease)
		if len(h) > 0 && reflect.DeepEqual(h[len(h)-1].Routes, present.Routes) {
			return nil
		}
		h = append(h, present)
		for len(h) > 1 && present.Since.Sub(h[1].Since) > maxAge {
			h = h[1:]
		}
		encoded, _ := json.Marshal(h) // a history always encodes
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, historyAnnotation, string(encoded))
		if lease.ResourceVersion == "" {
			return all.Client.Create(ctx, lease)
		}
		return all.Client.Update(ctx, lease)
	})
	return h, err
}

func historyOf(lease *coordinationv1.Lease) (h history) {
	stored, found := lease.Annotations[historyAnnotation]
	if !found {
		return nil
	}
	if err := json.Unmarshal([]byte(stored), &h); err != nil {
		ctrl.Log.Error(err, "The history of the routes is damaged, so earlier decisions and failures are not sent", "Lease", lease.Name)
		return nil
	}
	return h
}

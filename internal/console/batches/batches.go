// Package batches has the console's pages for batches and schedules.
package batches

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

const (
	pageSize = 50
	// refreshInterval spaces the updates of a batch's page, as each works out the outcome of every item.
	refreshInterval = time.Second
	// pollInterval spaces the updates for a person who may get an object but not list it.
	pollInterval = 5 * time.Second
)

// Register adds the package's pages.
func Register(m *web.Router) {
	const batch, schedule = consolepath.Batches + "/{namespace}/{name}", consolepath.Schedules + "/{namespace}/{name}"
	m.Live(consolepath.Batches, listBatches, follow(index.Batches))
	m.Live(batch, showBatch, web.Throttle(refreshInterval, web.All(follow(index.Batches), followBatchRuns)))
	m.Handle("POST "+batch, changeBatch)
	m.Handle("GET "+batch+csvSuffix, downloadResults)
	m.Handle("GET "+batch+retrySuffix, showRetry)
	m.Handle("POST "+batch+retrySuffix, retry)

	m.Live(consolepath.Schedules, listSchedules, follow(index.Schedules))
	m.Live(schedule, showSchedule, web.All(follow(index.Schedules), follow(index.Batches), followScheduleRuns))
	m.Handle("POST "+schedule, changeSchedule)
	m.Handle("GET "+schedule+runNowSuffix, showRunNow)
	m.Handle("POST "+schedule+runNowSuffix, runNow)
}

// follow watches a kind in the request's namespace. It polls for a person who may not list that kind.
func follow[T metav1.Object](kind index.Kind[T]) web.Watch {
	return func(r *web.Request, changed func()) error {
		err := index.Watch(r.Context(), r.Session.Index, kind, r.Namespace, changed)
		if !client.LacksRight(err) {
			return err
		}
		for {
			changed()
			select {
			case <-time.After(pollInterval):
			case <-r.Context().Done():
				return r.Context().Err()
			}
		}
	}
}

// may reports whether the person has a right. A failed check hides the action, and the next update checks again.
func may(r *web.Request, verb, resource, name string) bool {
	return r.Client.CheckRight(r.Context(), verb, resource, name) == nil
}

// checkShown refuses a form that was made for an earlier object of the same name.
func checkShown(r *web.Request, object metav1.Object) error {
	if r.Field("uid") == string(object.GetUID()) {
		return nil
	}
	return fmt.Errorf("%s was deleted and created again after you opened the page, so nothing was changed; check the new one", object.GetName())
}

// statusOf returns the status of a page that shows why an action was refused. An error that is not the API server's comes
// from the state of the batch or the schedule.
func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	status := web.StatusOf(err)
	if status == http.StatusInternalServerError && !errors.As(err, new(*apierrors.StatusError)) {
		return http.StatusConflict
	}
	return status
}

func sortNewestFirst[T metav1.Object](objects []T) {
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), byName(a, b))
	})
}

func byName[T metav1.Object](a, b T) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

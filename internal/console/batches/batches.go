// Package batches has the console's pages for batches and schedules.
package batches

import (
	"cmp"
	"errors"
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
)

// Register adds the package's pages.
func Register(router *web.Router) {
	const batch, schedule = consolepath.Batches + "/{namespace}/{name}", consolepath.Schedules + "/{namespace}/{name}"
	router.Live(consolepath.Batches, listBatches, follow(index.Batches))
	router.Live(batch, showBatch, web.Throttle(refreshInterval, web.All(follow(index.Batches), followBatchRuns)))
	router.Handle("POST "+batch, changeBatch)
	router.Handle("GET "+batch+csvSuffix, downloadResults)
	router.Handle("GET "+batch+retrySuffix, showRetry)
	router.Handle("POST "+batch+retrySuffix, retry)

	router.Live(consolepath.Schedules, listSchedules, follow(index.Schedules))
	router.Live(schedule, showSchedule, web.All(follow(index.Schedules), follow(index.Batches), followScheduleRuns))
	router.Handle("POST "+schedule, changeSchedule)
	router.Handle("GET "+schedule+runNowSuffix, showRunNow)
	router.Handle("POST "+schedule+runNowSuffix, runNow)
}

// follow watches a kind in the request's namespace. It polls for a person who may not list that kind.
func follow[T metav1.Object](kind index.Kind[T]) web.Watch {
	return func(r *web.Request, changed func()) error {
		if err := web.WatchList(kind)(r, changed); !client.LacksRight(err) {
			return err
		}
		return web.Poll(r.Context(), changed, nil)
	}
}

// may reports whether the person has a right. A failed check hides the action, and the next update checks again.
func may(r *web.Request, verb, resource, name string) bool {
	return r.Client.CheckRight(r.Context(), verb, resource, name) == nil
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

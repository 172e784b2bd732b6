package manager

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"

	"gatehouse.dev/gatehouse/internal/manager/metrics"
)

// addMetrics has every replica follow the cache, and the leader show the gauges.
func addMetrics(ctx context.Context, mgr ctrl.Manager, o Options) error {
	if o.MetricsAddress == "0" {
		return nil
	}
	watcher, err := metrics.Watch(ctx, mgr.GetCache(), metrics.Archives{Budget: o.ActiveRuns.ArchiveBytes, DefaultStore: o.DefaultStore != nil})
	if err != nil {
		return fmt.Errorf("watching for the metrics: %w", err)
	}
	return mgr.Add(watcher)
}

package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/manager/record"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// series identifies one series of a gauge: its namespace, and its second label if it has one.
type series struct {
	gauge            *prometheus.Desc
	namespace, label string
}

// readings are the values of the gauges at one moment.
type readings map[series]float64

// Describe implements prometheus.Collector.
func (w *Watcher) Describe(descriptions chan<- *prometheus.Desc) {
	for _, g := range gauges {
		descriptions <- g
	}
}

// Collect implements prometheus.Collector.
func (w *Watcher) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(leader, prometheus.GaugeValue, 1)
	out <- prometheus.MustNewConstMetric(archiveBudget, prometheus.GaugeValue, float64(w.archives.Budget))
	for s, value := range w.read() {
		labels := []string{s.namespace}
		if s.label != "" {
			labels = append(labels, s.label)
		}
		out <- prometheus.MustNewConstMetric(s.gauge, prometheus.GaugeValue, value, labels...)
	}
}

func (w *Watcher) read() readings {
	r := readings{}
	for _, namespace := range namespaces.all() {
		for _, phase := range phases {
			r[series{runs, namespace, string(phase)}] = 0
		}
		for _, g := range []*prometheus.Desc{queueActive, queueWaiting, queueOldest, approvalsPending, approvalsOldest, archiveStored, archiveReserved} {
			r[series{g, namespace, ""}] = 0
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, run := range w.runs {
		r.addRun(run, queue.ArchiveOf(run, w.archives.DefaultStore))
	}
	for uid, since := range w.queuedSince {
		r.addWait(queueWaiting, queueOldest, w.runs[uid].Namespace, since)
	}
	for _, batch := range w.batches {
		r.addBatch(batch)
	}
	for _, approval := range w.approvals {
		if approval.Phase() == v1alpha1.ApprovalPending {
			r.addWait(approvalsPending, approvalsOldest, approval.Namespace, approval.CreationTimestamp.Time)
		}
		r[series{archiveStored, namespaces.label(approval.Namespace), ""}] += float64(record.Size(approval))
	}
	return r
}

func (r readings) addRun(run *v1alpha1.AgentRun, archive queue.Archive) {
	namespace, status := namespaces.label(run.Namespace), &run.Status
	r[series{runs, namespace, string(cmp.Or(status.Phase, v1alpha1.RunPending))}]++
	r[series{archiveStored, namespace, ""}] += float64(archive.Stored)
	if status.Phase.Final() {
		return
	}
	if !runstatus.BetweenPods(run) {
		r[series{queueActive, namespace, ""}]++
		r[series{archiveReserved, namespace, ""}] += float64(archive.MayStore)
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
		r[series{runsStuck, namespace, reasonOf(run, stuckReasons...)}]++
	}
}

func (r readings) addBatch(batch *v1alpha1.AgentBatch) {
	namespace, status := namespaces.label(batch.Namespace), &batch.Status
	r[series{batches, namespace, string(cmp.Or(status.Phase, v1alpha1.RunPending))}]++
	if status.Phase.Final() {
		return
	}
	r[series{batchItems, namespace, "waiting"}] += float64(status.Total - status.Active - status.Succeeded - status.Failed)
	r[series{batchItems, namespace, "active"}] += float64(status.Active)
	r[series{batchItems, namespace, "succeeded"}] += float64(status.Succeeded)
	r[series{batchItems, namespace, "failed"}] += float64(status.Failed)
}

func (r readings) addWait(count, oldest *prometheus.Desc, namespace string, since time.Time) {
	namespace = namespaces.label(namespace)
	r[series{count, namespace, ""}]++
	r[series{oldest, namespace, ""}] = max(r[series{oldest, namespace, ""}], time.Since(since).Seconds())
}

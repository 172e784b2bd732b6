// Package metrics defines the manager's Prometheus metrics. It makes no API requests.
//
// Sum each metric over all replicas: the replica that wrote a change counts it, and only the leader exports gauges.
// Every label has a bounded set of values.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// The counters, each of which has the namespace as its first label.
var (
	runsFinished     = counter("runs_finished_total", "Runs that have ended.", "phase", "reason")
	batchesFinished  = counter("batches_finished_total", "Batches that have ended.", "phase")
	approvalsDecided = counter("approvals_decided_total", "Approvals that are no longer pending.", "phase")
	turns            = counter("turns_total", "Replies of models.")
	tokens           = counter("tokens_total", "Tokens, as the models' servers report them. The types do not overlap.", "type")
	cost             = counter("cost_dollars_total", "US dollars that the replies of models cost. It leaves out unpriced turns.")
	unpricedTurns    = counter("unpriced_turns_total", "Replies of models whose cost is unknown.")
	verdicts         = counter("verdicts_total", "Verdicts on the calls of models.", "verdict")
	ruleVerdicts     = counter("rule_verdicts_total", "Verdicts, by the policy and the named rule that gave them.", "policy", "rule", "verdict")
	auditVerdicts    = counter("audit_verdicts_total", "Verdicts that policies in Audit would have given in place of the real ones.", "policy", "rule", "verdict")
	modelErrors      = counter("model_errors_total", "Failed attempts to get a reply from a model.", "cause")

	counters = []*prometheus.CounterVec{
		runsFinished, batchesFinished, approvalsDecided, turns, tokens, cost, unpricedTurns, verdicts, ruleVerdicts, auditVerdicts, modelErrors,
	}
)

// The histograms have no namespace, which would multiply their buckets.
var (
	runDuration  = histogram("run_duration_seconds", "Time from a run's first contact to its end, waiting included.", "phase")
	queueWait    = histogram("queue_wait_seconds", "Time that a run was queued before it got a pod; zero if it was not.")
	approvalWait = histogram("approval_wait_seconds", "Time for which an Approval was pending.", "phase")
)

// The gauges.
var (
	leader           = gauge("leader", "1 on the leader. No other replica has this, or any other gauge.")
	runs             = gauge("runs", "Runs that exist.", "namespace", "phase")
	runsStuck        = gauge("runs_stuck", "Runs that will not go on until someone mends the cause.", "namespace", "reason")
	batches          = gauge("batches", "Batches that exist.", "namespace", "phase")
	batchItems       = gauge("batch_items", "Items of the batches that have not ended.", "namespace", "state")
	queueActive      = gauge("queue_active_runs", "Runs that hold a slot, as they have a pod.", "namespace")
	queueWaiting     = gauge("queue_waiting_runs", "Runs that wait for a slot.", "namespace")
	queueOldest      = gauge("queue_oldest_wait_seconds", "The longest that one of the queued runs has waited.", "namespace")
	approvalsPending = gauge("approvals_pending", "Approvals that wait for a person.", "namespace")
	approvalsOldest  = gauge("approvals_oldest_wait_seconds", "The longest that one of the pending Approvals has waited.", "namespace")
	archiveStored    = gauge("archive_stored_bytes", "Size of the archives in ConfigMaps, and of the records of Approvals.", "namespace")
	archiveReserved  = gauge("archive_reserved_bytes", "What active runs may still store in ConfigMaps.", "namespace")
	archiveBudget    = gauge("archive_budget_bytes", "What stored and reserved bytes may come to in all; 0 is no limit.")

	gauges = []*prometheus.Desc{
		leader, runs, runsStuck, batches, batchItems, queueActive, queueWaiting, queueOldest, approvalsPending, approvalsOldest,
		archiveStored, archiveReserved, archiveBudget,
	}
)

const (
	prefix = "gatehouse_"

	minute, hour, day = 60, 60 * minute, 24 * hour
)

var buckets = []float64{1, 5, 15, 30, minute, 2 * minute, 5 * minute, 15 * minute, 30 * minute, hour, 4 * hour, day, 7 * day}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(ctrlmetrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, append([]string{"namespace"}, labels...))
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	return promauto.With(ctrlmetrics.Registry).NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

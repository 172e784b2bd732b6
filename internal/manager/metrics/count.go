package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// RunChanged counts a change to a run's status. Only the replica that wrote the change calls it.
func RunChanged(before, after *v1alpha1.AgentRun) {
	namespace, status := namespaces.label(after.Namespace), &after.Status
	if status.Usage != before.Status.Usage {
		countUsage(namespace, before.Status.Usage, status.Usage)
	}
	countRules(namespace, before.Status.VerdictsByRule, status.VerdictsByRule)
	if !status.Phase.Final() || before.Status.Phase.Final() {
		return
	}
	runsFinished.WithLabelValues(namespace, string(status.Phase), reasonOf(after, endReasons[status.Phase]...)).Inc()
	if status.StartTime != nil && status.CompletionTime != nil {
		observe(runDuration, status.CompletionTime.Sub(status.StartTime.Time), string(status.Phase))
	}
}

func countUsage(namespace string, before, after v1alpha1.Usage) {
	add(turns, before.Turns, after.Turns, namespace)

	add(tokens, before.InputTokens-before.CachedInputTokens, after.InputTokens-after.CachedInputTokens, namespace, "input")
	add(tokens, before.CachedInputTokens, after.CachedInputTokens, namespace, "cached_input")
	add(tokens, before.OutputTokens, after.OutputTokens, namespace, "output")

	spent := money.OfRun(after).Since(money.OfRun(before))
	cost.WithLabelValues(namespace).Add(spent.Known.InexactFloat64())
	add(unpricedTurns, 0, spent.Unpriced, namespace)

	add(verdicts, before.Verdicts.Allow, after.Verdicts.Allow, namespace, string(v1alpha1.ActionAllow))
	add(verdicts, before.Verdicts.Approve, after.Verdicts.Approve, namespace, string(v1alpha1.ActionApprove))
	add(verdicts, before.Verdicts.Block, after.Verdicts.Block, namespace, string(v1alpha1.ActionBlock))

	was, is := before.ModelErrors, after.ModelErrors
	add(modelErrors, was.Unavailable, is.Unavailable, namespace, "Unavailable")
	add(modelErrors, was.KeyRefused, is.KeyRefused, namespace, "KeyRefused")
	add(modelErrors, was.QuotaSpent, is.QuotaSpent, namespace, "QuotaSpent")
	add(modelErrors, was.ContextOverflow, is.ContextOverflow, namespace, "ContextOverflow")
	add(modelErrors, was.GarbledCall, is.GarbledCall, namespace, "GarbledCall")
	add(modelErrors, was.BadRequest, is.BadRequest, namespace, "BadRequest")
}

func add[T int32 | int64](c *prometheus.CounterVec, before, after T, labels ...string) {
	c.WithLabelValues(labels...).Add(max(float64(after)-float64(before), 0))
}

// observe treats a negative duration as zero, because the replicas' clocks may differ.
func observe(h *prometheus.HistogramVec, d time.Duration, labels ...string) {
	h.WithLabelValues(labels...).Observe(max(d, 0).Seconds())
}

// startAtZero creates a namespace's series at 0, because Prometheus sees no increase in the first sample of a series.
func startAtZero(namespace string) {
	countUsage(namespace, v1alpha1.Usage{}, v1alpha1.Usage{})
	queueWait.WithLabelValues()
	for _, phase := range finalPhases {
		runDuration.WithLabelValues(string(phase))
		batchesFinished.WithLabelValues(namespace, string(phase))
		for _, reason := range endReasons[phase] {
			runsFinished.WithLabelValues(namespace, string(phase), reason)
		}
	}
	runsFinished.WithLabelValues(namespace, string(v1alpha1.RunFailed), otherReason)
	for _, phase := range decidedPhases {
		approvalWait.WithLabelValues(string(phase))
		approvalsDecided.WithLabelValues(namespace, string(phase))
	}
}

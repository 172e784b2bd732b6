package metrics

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Metrics")
}

// scrape returns the series that are not zero, as a name and its labels' values. A histogram gives its sum and count.
func scrape() map[string]float64 {
	GinkgoHelper()
	families, err := ctrlmetrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	values := map[string]float64{}
	for _, family := range families {
		name, ours := strings.CutPrefix(family.GetName(), prefix)
		for _, m := range family.Metric {
			key := name
			for _, label := range m.Label {
				key += " " + label.GetValue()
			}
			if value := m.Counter.GetValue() + m.Histogram.GetSampleSum(); ours && value != 0 {
				values[key] = value
			}
			if count := m.Histogram.GetSampleCount(); ours && count != 0 {
				values[key+" count"] = float64(count)
			}
		}
	}
	return values
}

func runShowing(uid string, phase v1alpha1.RunPhase, reason string) *v1alpha1.AgentRun {
	run := &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", UID: types.UID(uid)}}
	run.Status.Phase = phase
	for _, kind := range []string{v1alpha1.ConditionSucceeded, v1alpha1.ConditionReconciling} {
		run.Status.Conditions = append(run.Status.Conditions, metav1.Condition{Type: kind, Reason: reason, LastTransitionTime: ago(time.Hour)})
	}
	return run
}

func ago(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-d)) }

var (
	w         *Watcher
	runEvents toolscache.ResourceEventHandler
)

var _ = BeforeEach(func() {
	namespaces = namespaceLabels{own: map[string]*time.Timer{}, retention: 50 * time.Millisecond}
	rules.forget("team")
	for _, c := range counters {
		c.Reset()
	}
	for _, h := range []*prometheus.HistogramVec{runDuration, queueWait, approvalWait} {
		h.Reset()
	}
	namespaces.admit("team")
	w = newWatcher()
	w.lead(true)
	runEvents = mirror(w, w.runs, w.runChanged)
})

var _ = Describe("The end of a run", func() {
	DescribeTable("is counted once, under a reason that fits its phase", func(phase v1alpha1.RunPhase, reason, label string) {
		ended, now := runShowing("a", phase, reason), metav1.Now()
		ended.Status.StartTime, ended.Status.CompletionTime = &metav1.Time{Time: now.Add(-time.Minute)}, &now
		RunChanged(runShowing("a", v1alpha1.RunRunning, v1alpha1.ReasonWorking), ended)
		RunChanged(ended, ended)
		Expect(scrape()).To(Equal(map[string]float64{
			fmt.Sprint("runs_finished_total team ", phase, " ", label): 1,
			fmt.Sprint("run_duration_seconds ", phase):                 60,
			fmt.Sprint("run_duration_seconds ", phase, " count"):       1,
		}))
	},
		Entry(nil, v1alpha1.RunFailed, v1alpha1.ReasonPodLost, "PodLost"),
		Entry(nil, v1alpha1.RunFailed, "MadeUp", "Other"),
		Entry(nil, v1alpha1.RunSucceeded, v1alpha1.ReasonPodLost, "Other"),
	)

	It("has a label for each reason that the manual gives a stuck or a failed run", func() {
		manual, err := os.ReadFile("../../../docs/tasks/troubleshooting.md")
		Expect(err).NotTo(HaveOccurred())
		reasonsUnder := func(header string) (reasons []string) {
			_, table, _ := strings.Cut(string(manual), header+"\n")
			table, _, _ = strings.Cut(table, "\n\n")
			for row := range strings.Lines(table) {
				reasons = append(reasons, regexp.MustCompile(`\w+`).FindAllString(strings.Split(row, "|")[1], -1)...)
			}
			return reasons
		}
		Expect(stuckReasons).To(ConsistOf(reasonsUnder("| Stuck as | Cause | Fix |")))
		failures := slices.Concat(reasonsUnder("| Failed as | Cause | Fix |"), fixableReasons)
		Expect(endReasons[v1alpha1.RunFailed]).To(ConsistOf(slices.Compact(slices.Sorted(slices.Values(failures)))))
	})
})

var _ = It("Usage that falls takes nothing from a counter", func() {
	before, after := runShowing("a", v1alpha1.RunRunning, ""), runShowing("a", v1alpha1.RunRunning, "")
	before.Status.Usage, after.Status.Usage = v1alpha1.Usage{Turns: 5}, v1alpha1.Usage{Turns: 1, CachedInputTokens: 7}
	RunChanged(before, after)
	Expect(scrape()).To(Equal(map[string]float64{"tokens_total team cached_input": 7}))
})

var _ = It("Verdicts are counted once by rule, for a bounded number of rules", func() {
	counting := func(counts ...v1alpha1.RuleVerdicts) *v1alpha1.AgentRun {
		run := runShowing("a", v1alpha1.RunRunning, "")
		run.Status.VerdictsByRule = counts
		return run
	}
	blocks := func(rule string, audit bool, n int32) v1alpha1.RuleVerdicts {
		return v1alpha1.RuleVerdicts{Policy: "ToolPolicy/p", Rule: rule, Audit: audit, Verdicts: v1alpha1.Verdicts{Block: n}}
	}
	RunChanged(counting(blocks("a", false, 1)), counting(blocks("a", false, 3), blocks("a", true, 1)))
	Expect(scrape()).To(Equal(map[string]float64{"rule_verdicts_total team ToolPolicy/p a block": 2, "audit_verdicts_total team ToolPolicy/p a block": 1}))

	for i := range maxRules {
		RunChanged(counting(), counting(blocks(fmt.Sprint("r", i), false, 1)))
	}
	Expect(scrape()).To(And(HaveLen(maxRules+1), HaveKeyWithValue("rule_verdicts_total team _other _other block", 2.0)))
})

var _ = Describe("The queue", func() {
	queued, started := runShowing("a", v1alpha1.RunPending, v1alpha1.ReasonQueued), runShowing("a", v1alpha1.RunPending, v1alpha1.ReasonPodStarting)
	started.Status.Attempts, started.Status.PodName = 1, "a-1"

	It("counts the wait from before the replica started", func() {
		runEvents.OnAdd(queued, true)
		Expect(w.read()).To(HaveKeyWithValue(series{queueOldest, "team", ""}, BeNumerically("~", 3600, 600)))
		runEvents.OnUpdate(queued, started)
		Expect(scrape()).To(HaveKeyWithValue("queue_wait_seconds", BeNumerically("~", 3600, 600)))
		Expect(w.read()).To(And(HaveKeyWithValue(series{queueWaiting, "team", ""}, 0.0), HaveKeyWithValue(series{queueActive, "team", ""}, 1.0)))
	})

	It("shows what archives take of the budget", func() {
		working, ended := runShowing("a", v1alpha1.RunRunning, v1alpha1.ReasonWorking), runShowing("b", v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted)
		working.Status.PodName, working.Status.PodUID, working.Status.Attempts = "pod", "pod", 1
		ended.Status.Outputs = &v1alpha1.StoredOutputs{ConfigMaps: []string{"part"}, Bytes: 5}
		runEvents.OnAdd(working, true)
		runEvents.OnAdd(ended, true)
		Expect(w.read()).To(And(HaveKeyWithValue(series{archiveStored, "team", ""}, 5.0), HaveKeyWithValue(series{archiveReserved, "team", ""}, 8e6)))
	})

	It("does not count the time that a run was parked", func() {
		parked := runShowing("a", v1alpha1.RunAwaitingApproval, v1alpha1.ReasonParked)
		runEvents.OnAdd(parked, true)
		runEvents.OnUpdate(parked, queued)
		Expect(w.read()).To(HaveKeyWithValue(series{queueOldest, "team", ""}, BeNumerically("<", 600)))
	})

	It("is counted only by the leader", func() {
		w.lead(false)
		runEvents.OnAdd(queued, true)
		runEvents.OnUpdate(queued, started)
		Expect(scrape()).To(BeEmpty())
	})

	It("forgets runs that were replaced or deleted while the watch was broken", func() {
		replacement := runShowing("b", v1alpha1.RunPending, v1alpha1.ReasonQueued)
		runEvents.OnAdd(queued, true)
		runEvents.OnUpdate(queued, replacement)
		Expect(w.read()).To(HaveKeyWithValue(series{queueWaiting, "team", ""}, 1.0))
		runEvents.OnDelete(toolscache.DeletedFinalStateUnknown{Obj: replacement})
		Expect(w.read()).To(HaveEach(BeZero()))
	})
})

var _ = DescribeTable("An Approval is counted once", func(settledAs v1alpha1.ApprovalPhase, counted string) {
	events := mirror(w, w.approvals, w.approvalChanged)
	pending := &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: "team", CreationTimestamp: ago(time.Hour)}}
	pending.Status.Phase = v1alpha1.ApprovalPending
	last := pending.DeepCopy()
	last.Status.Phase = settledAs
	events.OnAdd(pending, false)
	events.OnUpdate(pending, last)
	events.OnUpdate(last, last)
	events.OnDelete(last)
	Expect(scrape()).To(And(HaveLen(3), HaveKeyWithValue("approvals_decided_total team "+counted, 1.0),
		HaveKeyWithValue("approval_wait_seconds "+counted, BeNumerically("~", 3600, 600))))
},
	Entry("when it expires", v1alpha1.ApprovalExpired, "Expired"),
	Entry("when it is deleted while pending", v1alpha1.ApprovalPending, "Cancelled"),
)

var _ = Describe("Namespaces", func() {
	It("share one value beyond the bound, until a deleted one makes room", func() {
		for i := range maxNamespaces + 50 {
			namespaces.admit(fmt.Sprint("n", i))
		}
		Expect(namespaces.all()).To(HaveLen(maxNamespaces + 1))
		Expect(namespaces.label(fmt.Sprint("n", maxNamespaces))).To(Equal(otherNamespace))

		turns.WithLabelValues("team").Inc()
		namespaces.retire("team")
		Eventually(scrape, "10s").Should(BeEmpty())
		namespaces.admit("next")
		Expect(namespaces.label("next")).To(Equal("next"))
	})

	It("keep their series if they are made again", func() {
		namespaces.retire("team")
		namespaces.admit("team")
		Consistently(namespaces.all).Should(ConsistOf("team"))
	})
})

var _ = It("A scrape allocates no more for 10,000 runs than for one", func() {
	allocations := func(count int) float64 {
		for i := range count {
			runEvents.OnAdd(runShowing(fmt.Sprint(i), v1alpha1.RunPending, v1alpha1.ReasonQueued), true)
		}
		Expect(w.read()).To(HaveKeyWithValue(series{runs, "team", "Pending"}, float64(count)))
		return testing.AllocsPerRun(5, func() { w.read() })
	}
	few := allocations(1)
	Expect(allocations(10_000)).To(BeNumerically("<", few+100)) // other goroutines allocate too
})

package queue_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/queue"
)

func TestQueue(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Queue")
}

var _ = Describe("The queue", func() {
	var q *queue.Queue
	var woken []string
	// A run's name is its namespace's letter and a number. A lower number is an older run.
	key := func(run string) types.NamespacedName { return types.NamespacedName{Namespace: run[:1], Name: run} }
	ask := func(runs string) (served []string) {
		for run := range strings.FieldsSeq(runs) {
			if q.TryAcquire(key(run), time.Unix(int64(run[1]), 0)) {
				served = append(served, run)
			}
		}
		return served
	}
	limit := func(limits queue.Limits) {
		woken, q = nil, queue.New(limits, func(run types.NamespacedName) { woken = append(woken, run.Name) })
	}

	Context("with a budget for three archives", func() {
		const full = gatewayrpc.MaxArchive
		// end has a run store so many bytes, and give up its slot.
		end := func(run string, stored int64) {
			q.SetArchive(key(run), queue.Archive{Stored: stored})
			q.Release(key(run))
		}
		BeforeEach(func() {
			limit(queue.Limits{ArchiveBytes: 3 * full})
			for run := range strings.FieldsSeq("a1 a2 a3 a4 a5 b1") {
				q.SetArchive(key(run), queue.Archive{MayStore: full})
			}
			Expect(ask("a1 a2 a3 a4 a5 b1")).To(HaveExactElements("a1", "a2", "a3"))
		})

		It("shares the room that a run did not use between namespaces", func() {
			Expect(q.BudgetSpent(key("a4"))).To(BeFalse())
			end("a1", 1)
			Expect(woken).To(BeEmpty())
			end("a2", 1)
			Expect(woken).To(HaveExactElements("b1"))
		})

		It("counts records, lets one run at a time past them, and more once they are deleted", func() {
			q.SetRecord("record", 4*full)
			Expect(q.RecordsFillBudget(key("a4"))).To(BeTrue())
			end("a1", 0)
			end("a2", 0)
			Expect(woken).To(BeEmpty())
			end("a3", 0)
			Expect(woken).To(HaveLen(1))
			q.SetRecord("record", 0)
			Expect(woken).To(ConsistOf("a4", "a5", "b1"))
		})

		It("lets a run that stores elsewhere pass those that wait", func() {
			Expect(ask("a6")).To(HaveExactElements("a6"))
		})

		It("lets a parked run go on when it is spent, and reserves room for it", func() {
			parked := &v1alpha1.AgentRun{}
			parked.Status.StartTime = new(metav1.Now())
			parked.Status.Outputs = &v1alpha1.StoredOutputs{ConfigMaps: []string{"snapshot"}}
			parked.Status.Outputs.Bytes = full
			q.SetArchive(key("a1"), queue.ArchiveOf(parked, false))
			end("a2", full)
			end("a3", full)
			q.Release(key("a1"))
			Expect(q.BudgetSpent(key("a1"))).To(BeFalse())
			Expect(ask("a1 a4 a5 b1")).To(HaveExactElements("a1"))

			q.SetArchive(key("a2"), queue.Archive{})
			Expect(ask("a4 a5 b1")).To(BeEmpty())
		})

		It("tells those that wait when it is spent, and goes on when an archive is deleted", func() {
			end("a1", full)
			end("a2", full)
			end("a3", 1)
			Expect(woken).To(ConsistOf("a4", "a5", "b1"))
			Expect(ask("a4 a5 b1")).To(BeEmpty())
			Expect(q.BudgetSpent(key("a4"))).To(BeTrue())
			Expect(q.BudgetSpent(key("a6"))).To(BeFalse())

			q.SetArchive(key("a1"), queue.Archive{})
			Expect(ask("a4 a5 b1")).To(HaveExactElements("b1"))
			Expect(q.BudgetSpent(key("a4"))).To(BeFalse())
		})
	})

	It("serves all without limits", func() {
		limit(queue.Limits{})
		Expect(ask("a1 a2 b1")).To(HaveLen(3))
	})

	It("takes namespaces in turn, however long one's line is, and each one's oldest run first", func() {
		limit(queue.Limits{Total: 1})
		Expect(ask("a0 a3 a1 a2 b7 b8 c9 a1")).To(Equal([]string{"a0"}))
		for q.Release(key("a0")); len(woken) < 6; {
			Expect(ask(woken[len(woken)-1])).To(HaveLen(1))
			q.Release(key(woken[len(woken)-1]))
		}
		Expect(woken).To(Equal([]string{"b7", "c9", "a1", "b8", "a2", "a3"}))
	})

	It("does not let namespaces that run one run at a time starve another", func() {
		limit(queue.Limits{Total: 1})
		ask("a0 a1 a2 b3 c4")
		for holder := "a0"; len(woken) < 6; holder = woken[len(woken)-1] {
			q.Release(key(holder))
			if holder[0] != 'a' {
				ask(string([]byte{holder[0], holder[1] + 2}))
			}
		}
		Expect(woken).To(Equal([]string{"b3", "c4", "a1", "b5", "c6", "a2"}))
	})

	It("puts a run that is created again under its name at the back", func() {
		limit(queue.Limits{Total: 1})
		ask("a0 a1 a2")
		q.TryAcquire(key("a1"), time.Now())
		for _, run := range []string{"a0", "a2", "a1"} {
			q.Release(key(run))
		}
		Expect(woken).To(Equal([]string{"a2", "a1"}))
	})

	It("is as fair to the runs that a new leader finds waiting", func() {
		limit(queue.Limits{Total: 2})
		q.EnqueueAll(map[types.NamespacedName]time.Time{key("a1"): time.Unix(1, 0), key("a2"): time.Unix(2, 0), key("b3"): time.Unix(3, 0), key("b4"): time.Unix(4, 0)})
		Expect(woken).To(ConsistOf("a1", "b3"))
	})

	It("holds each namespace to its own limit", func() {
		limit(queue.Limits{PerNamespace: 1, Namespaces: map[string]int{"b": 2, "c": 0}})
		Expect(ask("a1 a2 b1 b2 b3 c1 c2 c3")).To(Equal([]string{"a1", "b1", "b2", "c1", "c2", "c3"}))
	})

	It("counts runs that had a pod already, and forgets one that leaves the line", func() {
		limit(queue.Limits{Total: 1})
		q.ForceAcquire(key("a1"))
		q.ForceAcquire(key("b1"))
		Expect(ask("a2 a3")).To(BeEmpty())
		q.Release(key("a2"))
		q.Release(key("a1"))
		Expect(woken).To(BeEmpty())
		q.Release(key("b1"))
		Expect(woken).To(Equal([]string{"a3"}))
	})
})

package queue

import (
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// Archive is a run's share of the budget, in bytes.
type Archive struct {
	// Stored is the size of the run's archives in ConfigMaps. MayStore is reserved in addition while the run holds a
	// slot.
	Stored, MayStore int64
	// Started exempts the run from the budget. Otherwise a parked run could wait for ever for the room that its own
	// snapshot takes.
	Started bool
}

func (a Archive) needsRoom() bool { return a.MayStore > 0 && !a.Started }

// ArchiveOf returns a run's share of the budget. A run that stores in S3 reserves nothing, and so never waits for room.
// If such a run falls back on ConfigMaps, its archive counts once it is stored.
func ArchiveOf(run *v1alpha1.AgentRun, defaultStore bool) (archive Archive) {
	if stored := run.Status.Outputs; stored != nil && len(stored.ConfigMaps) > 0 {
		archive.Stored = stored.Bytes
	}
	if journal := run.Status.RecoveredJournal; journal != nil {
		archive.Stored += journal.Bytes
	}
	if !run.Status.Phase.Final() && run.Spec.S3() == nil && !defaultStore {
		archive.MayStore, archive.Started = gatewayrpc.MaxArchive, run.Status.StartTime != nil
	}
	return archive
}

// SetArchive sets a run's share of the budget. The zero Archive forgets the run.
func (q *Queue) SetArchive(run types.NamespacedName, archive Archive) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.archives[run]
	if before == archive {
		return
	}
	q.archives[run] = archive
	if archive == (Archive{}) {
		delete(q.archives, run)
	}
	q.stored += archive.Stored - before.Stored
	if ns := q.namespaces[run.Namespace]; ns != nil && ns.holders[run.Name] {
		q.reserved += archive.MayStore - before.MayStore
	}
	if archive.Stored < before.Stored || archive.MayStore < before.MayStore || archive.Started && !before.Started {
		q.grantSlots(types.NamespacedName{})
	}
	if spent := q.isSpent(); spent != q.spent {
		q.spent = spent
		q.wakeWaiting() // so that the waiting runs update the reason in their status
	}
}

// BudgetSpent reports whether a run needs room for its archive, and stored archives fill the budget.
func (q *Queue) BudgetSpent(run types.NamespacedName) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.archives[run].needsRoom() && q.spent
}

// isSpent stays true until a tenth of the budget is free. Without that hysteresis, each archive that is stored or
// deleted near the limit would rewrite the status of every waiting run.
func (q *Queue) isSpent() bool {
	budget := q.limits.ArchiveBytes
	free := budget - q.stored
	return budget > 0 && (free < gatewayrpc.MaxArchive || q.spent && free < budget/10)
}

// firstWithRoom returns a namespace's oldest waiting run that fits in the archive budget or is exempt from it.
func (q *Queue) firstWithRoom(ns *namespaceQueue) (run types.NamespacedName, found bool) {
	for _, w := range ns.waiting {
		run = types.NamespacedName{Namespace: ns.namespace, Name: w.name}
		if a := q.archives[run]; !a.needsRoom() || q.hasRoom(a.MayStore) {
			return run, true
		}
	}
	return run, false
}

// hasRoom reports whether an archive fits in the budget. Nobody may delete records to make room, so they never stop the
// last run: where only they are in the way, runs go one at a time.
func (q *Queue) hasRoom(size int64) bool {
	budget := q.limits.ArchiveBytes
	return budget == 0 || q.stored+q.recorded+q.reserved+size <= budget || q.reserved == 0 && q.stored+size <= budget
}

// SetRecord sets the size of an Approval's record. Zero forgets the record.
func (q *Queue) SetRecord(approval types.UID, size int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.records[approval]
	q.records[approval] = size
	if size == 0 {
		delete(q.records, approval)
	}
	q.recorded += size - before
	if size < before {
		q.grantSlots(types.NamespacedName{})
	}
}

// RecordsFillBudget reports whether a run needs room for its archive, and records have taken the last of it.
func (q *Queue) RecordsFillBudget(run types.NamespacedName) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	a, budget := q.archives[run], q.limits.ArchiveBytes
	return a.needsRoom() && budget > 0 && q.stored+a.MayStore <= budget && q.stored+q.recorded+a.MayStore > budget
}

func (q *Queue) wakeWaiting() {
	for _, ns := range q.namespaces {
		for _, w := range ns.waiting {
			q.wake(types.NamespacedName{Namespace: ns.namespace, Name: w.name})
		}
	}
}

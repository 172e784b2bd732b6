package outputs

import (
	"fmt"
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

// version identifies one state of a file.
type version struct{ size, modified int64 }

// versions returns the version of each changed file, output and piece of unmerged work.
func (o listing) versions() map[string]version {
	all := map[string]version{}
	add := func(entry toolboxrpc.Entry) {
		if !entry.Mode.IsDir() {
			all[entry.Path] = version{entry.Size, entry.ModTime.UnixNano()}
		}
	}
	for _, change := range o.work {
		add(change.Entry)
	}
	for _, file := range o.files {
		add(file.Entry)
	}
	for _, work := range o.unmerged {
		all[work.Ref] = version{size: work.Patch.Size} // Each listing rewrites the patch, so its time says nothing.
	}
	return all
}

// changedSince returns the sorted paths that are new or changed since an earlier listing.
func (o listing) changedSince(earlier listing) []string {
	was, is := earlier.versions(), o.versions()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(is)), func(name string) bool {
		old, existed := was[name]
		return existed && old == is[name]
	})
}

// laterWork returns a clause that says what the snapshot lacks, and a status that lists those paths with a reason.
// The status is nil if the run should keep the one that was stored with the snapshot.
func (s *snapshots) laterWork(listed listing, reason v1alpha1.NotKeptReason) (string, *v1alpha1.Changes) {
	quote := func(name string) string { return fmt.Sprintf("%.100q", name) }
	later := listed.changedSince(s.kept)
	switch {
	case len(later) == 0:
		return "which lacks any later work", nil
	case s.files == nil:
		return "which may lack later work on " + text.List(later, maxNamed, quote), nil
	}
	status := s.kept
	status.changed, status.omitted = max(status.changed, listed.changed), slices.Clone(status.omitted)
	for _, name := range later {
		status.omitted = append(status.omitted, omission{path: name, reason: reason, message: "it changed after the last snapshot, which is the run's archive"})
	}
	return "which lacks the later work on " + text.List(later, maxNamed, quote), status.status()
}

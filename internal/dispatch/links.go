package dispatch

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

// maxJournalledLinks bounds the links in one verdict's entry.
const maxJournalledLinks = 32

// linkRecorder notes the symbolic links that the gate meets, so that a replay can judge the call without the workspace.
type linkRecorder struct {
	policy.Files
	// places are the paths that the call names, and those that they lead to.
	places    []string
	followed  []journal.Symlink
	protected []workspace.Link
}

func (r *linkRecorder) Resolve(path string, anyForm bool) (string, bool, error) {
	rel, inside, err := r.Files.Resolve(path, anyForm)
	spelled, spelledInside := workspace.Locate(path)
	r.places = append(r.places, spelled, rel)
	switch {
	case err != nil:
	case inside && rel != spelled:
		r.followed = append(r.followed, journal.Symlink{Name: path, Target: rel})
	case !inside && spelledInside:
		r.followed = append(r.followed, journal.Symlink{Name: path})
	}
	return rel, inside, err
}

func (r *linkRecorder) Links(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	links, err := r.Files.Links(dirs, globs)
	r.protected = append(r.protected, links...)
	return links, err
}

// relevant returns the links that bear on the call, or nil. It leaves out where a file tool's own path leads, which is the
// verdict's Path.
func (r *linkRecorder) relevant(verdict policy.Verdict) (links []journal.Symlink) {
	add := func(link journal.Symlink) {
		if len(links) < maxJournalledLinks && !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	for _, link := range r.followed {
		if verdict.Path == "" || link.Target != verdict.Path {
			add(link)
		}
	}
	for _, link := range r.protected {
		if slices.ContainsFunc(r.places, func(place string) bool { return place != "" && workspace.Within(place, link.Target) }) {
			add(journal.Symlink{Name: link.Name, Target: link.Target, Protected: true})
		}
	}
	return links
}

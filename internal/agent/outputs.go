package agent

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/protocol"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

const (
	// maxOutputs leaves room in the archive for the journal.
	maxOutputs = protocol.MaxArchive - 1_000_000
	// tarOverhead is the most that an entry's headers and padding take, beside its names.
	tarOverhead = 2048
	maxNamed    = 5
)

// packOutputs returns the outputs as the first member of the archive. When some cannot be kept, it
// returns the others together with the error.
func (a *agent) packOutputs(ctx context.Context) ([]byte, error) {
	entries, err := a.Toolbox.Manifest(ctx, a.spec.OutputPaths(), nil)
	var packed []byte
	if err == nil {
		packed, err = a.pack(ctx, entries)
	}
	if errors.Is(err, archive.ErrTooLarge) {
		kept, left := smallestThatFit(entries)
		if packed, err = a.pack(ctx, kept); err == nil {
			return packed, failure(v1alpha1.ReasonOutputsTooLarge,
				"The outputs exceed %d MB compressed, so these were left out: %s. Narrow spec.outputs.paths.", maxOutputs/1_000_000, nameAndSize(left))
		}
	}
	if err != nil && !errors.Is(err, toolbox.ErrLost) {
		err = failure(v1alpha1.ReasonOutputsNotStored, "The outputs were not stored: %v.", err)
	}
	return packed, err
}

func (a *agent) pack(ctx context.Context, entries []toolbox.Entry) ([]byte, error) {
	return archive.Outputs(maxOutputs, func(w *tar.Writer) error {
		for _, entry := range entries {
			if err := a.Toolbox.ArchiveEntry(ctx, entry, archive.WorkspacePrefix+entry.Path, w); err != nil {
				return err
			}
		}
		return nil
	})
}

// smallestThatFit splits entries into those that fit even if they do not compress at all, and the
// rest, largest first.
func smallestThatFit(entries []toolbox.Entry) (kept, left []toolbox.Entry) {
	bySize := slices.Clone(entries)
	slices.SortStableFunc(bySize, func(a, b toolbox.Entry) int { return cmp.Compare(a.Size, b.Size) })
	room := int64(maxOutputs * 99 / 100) // gzip adds a little to what it cannot compress
	for _, entry := range bySize {
		if room -= entry.Size + int64(tarOverhead+len(entry.Path)+len(entry.Target)); room >= 0 {
			kept = append(kept, entry)
		} else {
			left = append(left, entry)
		}
	}
	slices.Reverse(left)
	return kept, left
}

func nameAndSize(entries []toolbox.Entry) string {
	var names []string
	for _, entry := range entries[:min(len(entries), maxNamed)] {
		names = append(names, fmt.Sprintf("%.100q (%d bytes)", entry.Path, entry.Size))
	}
	if more := len(entries) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d smaller ones", more))
	}
	return strings.Join(names, ", ")
}

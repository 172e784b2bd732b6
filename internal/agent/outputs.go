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
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

const (
	// maxOutputs leaves room in ConfigMaps for the journal.
	maxOutputs = protocol.MaxArchive - 1_000_000
	// tarOverhead is the most that an entry's headers and padding take, beside its names.
	tarOverhead = 2048
	maxNamed    = 5
	maxFault    = 300
)

// output is a file in a toolbox, and its name in the archive.
type output struct {
	toolbox.Entry
	from *toolbox.Client
	name string
}

// outputs are what a run leaves: at most one patch, and the files of spec.outputs.paths.
type outputs struct {
	patch, files []output
	// missing is the ending, if any, that follows from what is not among them.
	missing error
}

// trouble returns the ending, if any, of a run that leaves these outputs.
func (o outputs) trouble() error { return o.missing }

// status returns what the run's status says of these outputs.
func (o outputs) status() *v1alpha1.Changes {
	return &v1alpha1.Changes{Files: int32(len(o.patch) + len(o.files))}
}

func (o outputs) with(trouble error) outputs {
	if trouble != nil {
		o.missing = endingOf(o.missing).and(trouble)
	}
	return o
}

// writeAll writes all outputs to w, and returns them with what could not be read. It fails only if the archive does.
func (o outputs) writeAll(ctx context.Context, w *tar.Writer) (outputs, error) {
	faults, err := archiveAll(ctx, w, slices.Concat(o.patch, o.files))
	return o.with(notKept(faults)), err
}

// listOutputs returns what the run would leave now. It changes nothing, but makes the patch anew, so
// only the latest listing may be packed.
func (a *agent) listOutputs(ctx context.Context) (left outputs) {
	var faults []error
	if from, entry, err := a.patch(ctx); err != nil {
		faults = append(faults, errors.New("making "+archive.PatchName+": "+err.Error()))
	} else if from != nil && entry.Size > 0 {
		left.patch = []output{{entry, from, archive.PatchName}}
	}
	entries, err := a.Toolbox.Manifest(ctx, a.spec.OutputPaths())
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		faults = append(faults, joined.Unwrap()...)
	} else if err != nil {
		faults = append(faults, err)
	}
	for _, entry := range entries {
		left.files = append(left.files, output{entry, a.Toolbox, archive.WorkspacePrefix + entry.Path})
	}
	return left.with(notKept(faults))
}

// archiveAll writes outputs to w. It goes on after the fault of a file, and fails only if the archive cannot.
func archiveAll(ctx context.Context, w *tar.Writer, all []output) (faults []error, err error) {
	for _, o := range all {
		if fault := o.from.ArchiveEntry(ctx, o.Entry, o.name, w); fault != nil {
			if err := cmp.Or(ctx.Err(), w.Flush()); err != nil {
				return nil, err
			}
			faults = append(faults, fault)
		}
	}
	return faults, nil
}

// notKept returns the ending, if any, of a run whose outputs had these faults.
func notKept(faults []error) error {
	switch all := errors.Join(faults...); {
	case all == nil:
		return nil
	case errors.Is(all, toolbox.ErrLost):
		return toolbox.ErrLost
	}
	return failure(v1alpha1.ReasonOutputsNotStored, "Some outputs were not stored: %s.",
		nameFirst(faults, func(fault error) string { return text.Line(fault.Error(), maxFault) }))
}

// packToFit returns the start of an archive, in at most maxOutputs bytes, and the outputs with what it lacks.
// archive.Journal makes the rest. When ctx ends, it returns what it has packed so far.
func (a *agent) packToFit(ctx context.Context, left outputs) (packed []byte, kept outputs) {
	var tooLarge []output
	for _, group := range [][]output{left.patch, left.files} {
		room := maxOutputs - len(packed)
		member, faults, err := pack(ctx, room, group)
		if errors.Is(err, archive.ErrTooLarge) {
			kept, rest := smallestThatFit(room, group)
			tooLarge = append(tooLarge, rest...)
			member, faults, err = pack(ctx, room, kept)
		}
		if err != nil {
			faults = []error{err}
		}
		packed, left = append(packed, member...), left.with(notKept(faults))
	}
	return packed, left.with(a.leftOut(tooLarge))
}

func pack(ctx context.Context, room int, all []output) (member []byte, faults []error, err error) {
	if len(all) == 0 {
		return nil, nil, nil
	}
	member, err = archive.Outputs(room, func(w *tar.Writer) (err error) {
		faults, err = archiveAll(ctx, w, all)
		return err
	})
	return member, faults, err
}

// smallestThatFit splits outputs into those that fit even if they do not compress at all, and the
// rest, largest first.
func smallestThatFit(limit int, all []output) (kept, rest []output) {
	bySize := slices.Clone(all)
	slices.SortStableFunc(bySize, func(a, b output) int { return cmp.Compare(a.Size, b.Size) })
	room := int64(limit) * 99 / 100 // gzip adds a little to what it cannot compress
	for _, o := range bySize {
		if room -= o.Size + int64(tarOverhead+len(o.name)+len(o.Target)); room >= 0 {
			kept = append(kept, o)
		} else {
			rest = append(rest, o)
		}
	}
	slices.Reverse(rest)
	return kept, rest
}

// leftOut returns the ending, if any, of a run whose ConfigMaps have no room for these outputs.
func (a *agent) leftOut(tooLarge []output) error {
	if len(tooLarge) == 0 {
		return nil
	}
	names := nameFirst(tooLarge, func(o output) string {
		return fmt.Sprintf("%.100q (%d bytes)", strings.TrimPrefix(o.name, archive.WorkspacePrefix), o.Size)
	})
	advice := ""
	if a.spec.S3() == nil {
		advice = " Narrow spec.outputs.paths, or set spec.outputs.s3."
	}
	return failure(v1alpha1.ReasonOutputsTooLarge, "The outputs exceed %d MB compressed, so these were left out: %s.%s", maxOutputs/1_000_000, names, advice)
}

func nameFirst[T any](all []T, name func(T) string) string {
	var names []string
	for _, item := range all[:min(len(all), maxNamed)] {
		names = append(names, name(item))
	}
	if more := len(all) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

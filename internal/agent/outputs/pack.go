package outputs

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

const (
	// MaxBytes is the most that the compressed outputs may take in ConfigMaps. The rest of the room is the journal's.
	MaxBytes = gatewayrpc.MaxArchive - 1_000_000
	// batchBytes bounds the small files that are fetched and compressed together.
	batchBytes = 1 << 20
	// tarOverhead is about what an entry's header and padding take.
	tarOverhead = 1024
)

// item is a file to pack, or a piece of the patch.
type item struct {
	output
	// patched are the paths that a piece of the patch changes.
	patched []string
	// Items are packed in order of rank, and then of weight.
	rank   int
	weight int64
	// content is that of a small item, once it has been fetched.
	content []byte
}

// The ranks of items.
const (
	rankEdit = iota
	rankWork
	rankExtra
)

func (i item) isPiece() bool { return i.patched != nil }

func (i item) isSmall() bool { return i.Size <= toolboxrpc.MaxSmall }

func (o outputs) fileItems() (items []item) {
	for _, file := range o.files {
		rank := rankWork
		if file.extra {
			rank = rankExtra
		}
		items = append(items, item{output: file, rank: rank, weight: file.Size})
	}
	return items
}

func (o outputs) pieceItems() (items []item) {
	for _, piece := range o.patch.Pieces {
		next := item{output: output{Entry: piece.Entry}, patched: piece.Paths, rank: rankEdit, weight: piece.Size}
		if piece.OnlyAdds {
			next.rank = rankWork
		}
		// The two pieces of one path must stay in their order.
		if last := len(items) - 1; last >= 0 && slices.Equal(items[last].patched, piece.Paths) {
			next.weight = max(next.weight, items[last].weight)
		}
		items = append(items, next)
	}
	return items
}

// inBatches puts items in the order of packing. A batch is one large item, or small ones from one toolbox.
func inBatches(items []item) (batches [][]item) {
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.weight, b.weight)) })
	// open has the batch of files and that of pieces that are being filled, and filled their sizes.
	open, filled := map[bool]int{}, map[bool]int64{}
	for _, next := range items {
		kind := next.isPiece()
		if filled[kind] == 0 || !next.isSmall() || filled[kind]+next.Size > batchBytes || batches[open[kind]][0].rank != next.rank {
			open[kind], filled[kind] = len(batches), 0
			batches = append(batches, nil)
		}
		batches[open[kind]] = append(batches[open[kind]], next)
		filled[kind] += next.Size + tarOverhead
		if !next.isSmall() {
			filled[kind] = 0
		}
	}
	return batches
}

// packToFit returns the start of an archive, in at most MaxBytes bytes, and the outputs with what it lacks.
// archive.Journal makes the rest. When ctx ends, it returns what it has packed so far.
func packToFit(ctx context.Context, listed outputs) (packed []byte, kept outputs) {
	listed.omitted = slices.Clone(listed.omitted)
	packer := archive.NewPacker(MaxBytes)
	for _, batch := range inBatches(slices.Concat(listed.pieceItems(), listed.fileItems())) {
		switch {
		case packer.Full():
			listed.omitItems(ctx, archive.ErrTooLarge, batch...)
		case ctx.Err() != nil:
			listed.omitItems(ctx, ctx.Err(), batch...)
		case batch[0].isSmall():
			listed.packSmall(ctx, packer, listed.fetch(ctx, batch))
		default:
			listed.packLarge(ctx, packer, batch[0])
		}
	}
	listed.packUnmerged(ctx, packer)
	packed, err := packer.Bytes()
	if err != nil {
		listed.omitFor(ctx, output{Entry: toolboxrpc.Entry{Path: "."}}, err)
		return nil, listed
	}
	return packed, listed
}

// fetch returns those items of a batch of small ones that can be read, with their content.
func (o *outputs) fetch(ctx context.Context, batch []item) (read []item) {
	from := o.toolbox
	if batch[0].isPiece() {
		from = o.git
	}
	entries := make([]toolboxrpc.Entry, len(batch))
	for i := range batch {
		entries[i] = batch[i].Entry
	}
	for i, fetched := range from.FetchSmall(ctx, entries) {
		next := batch[i]
		if fetched.Err != nil {
			o.omitItems(ctx, fetched.Err, next)
			continue
		}
		next.content, next.Size = fetched.Content, int64(len(fetched.Content))
		read = append(read, next)
	}
	return read
}

// packSmall adds fetched items together, as they compress far better so. If they do not fit, it tries each half.
func (o *outputs) packSmall(ctx context.Context, packer *archive.Packer, batch []item) {
	var err error
	switch {
	case len(batch) == 0:
	case packer.Full():
		o.omitItems(ctx, archive.ErrTooLarge, batch...)
	case batch[0].isPiece():
		err = packer.AddPatch(func(w io.Writer) error { return writePieces(w, batch) })
	default:
		err = packer.AddFiles(func(w *tar.Writer) error { return writeFiles(w, batch) })
	}
	if half := len(batch) / 2; err != nil && half > 0 && ctx.Err() == nil {
		o.packSmall(ctx, packer, batch[:half])
		o.packSmall(ctx, packer, batch[half:])
	} else if err != nil {
		o.omitItems(ctx, err, batch...)
	}
}

func (o *outputs) packLarge(ctx context.Context, packer *archive.Packer, large item) {
	var fault, err error
	if large.isPiece() {
		err = packer.AddPatch(func(w io.Writer) error { return o.git.Fetch(ctx, large.Entry, w) })
	} else {
		err = packer.AddFiles(func(w *tar.Writer) error {
			fault = o.toolbox.ArchiveEntry(ctx, large.Entry, archive.WorkspacePrefix+large.Path, w)
			return endsArchive(ctx, fault, w)
		})
	}
	if err := cmp.Or(err, fault); err != nil {
		o.omitItems(ctx, err, large)
	}
}

// endsArchive returns an error if the fault of a file has left w unable to take another.
func endsArchive(ctx context.Context, fault error, w *tar.Writer) error {
	switch {
	case fault == nil, errors.Is(fault, archive.ErrTooLarge):
		return fault
	default:
		return cmp.Or(ctx.Err(), w.Flush())
	}
}

// writeAll writes all outputs to w, and returns them with what could not be read. It fails only if the archive does.
func (o outputs) writeAll(ctx context.Context, w *tar.Writer) (outputs, error) {
	o.omitted = slices.Clone(o.omitted)
	if o.patch.Size > 0 {
		if fault := o.git.ArchiveEntry(ctx, o.patch.Entry, archive.PatchName, w); fault != nil {
			if err := endsArchive(ctx, fault, w); err != nil {
				return o, err
			}
			o.omitItems(ctx, fault, o.pieceItems()...)
		}
	}
	for _, batch := range inBatches(o.fileItems()) {
		var err error
		if first := batch[0]; first.isSmall() {
			err = writeFiles(w, o.fetch(ctx, batch))
		} else if fault := o.toolbox.ArchiveEntry(ctx, first.Entry, archive.WorkspacePrefix+first.Path, w); fault != nil {
			o.omitItems(ctx, fault, first)
			err = endsArchive(ctx, fault, w)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return o, err
		}
	}
	err := o.writeUnmerged(ctx, w)
	return o, err
}

func writeFiles(w *tar.Writer, batch []item) error {
	for _, file := range batch {
		if err := w.WriteHeader(file.Header(archive.WorkspacePrefix + file.Path)); err != nil {
			return err
		}
		if _, err := w.Write(file.content); err != nil {
			return err
		}
	}
	return nil
}

func writePieces(w io.Writer, batch []item) error {
	for _, piece := range batch {
		if _, err := w.Write(piece.content); err != nil {
			return err
		}
	}
	return nil
}

// omitItems names a piece of the patch by the paths that it changes.
func (o *outputs) omitItems(ctx context.Context, err error, items ...item) {
	for _, i := range items {
		if !i.isPiece() {
			o.omitFor(ctx, i.output, err)
		}
		for _, name := range i.patched {
			o.omitFor(ctx, output{Entry: toolboxrpc.Entry{Path: name, Size: i.Size}}, err)
		}
	}
}

// surelyFits reports whether the outputs fit in ConfigMaps even if they do not compress.
func (o outputs) surelyFits() bool {
	size := o.patch.Size
	for _, file := range o.files {
		size += file.Size + int64(tarOverhead+len(file.Path)+len(file.Target))
	}
	for _, work := range o.unmerged {
		size += work.Patch.Size + tarOverhead
	}
	return size < MaxBytes*9/10
}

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
	// maxMisses is how many small items in a row may fail to fit before the rest are tried only in whole batches.
	maxMisses = 100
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

func (o listing) fileItems() []item {
	items := make([]item, 0, len(o.files))
	for _, file := range o.files {
		rank := rankWork
		if file.extra {
			rank = rankExtra
		}
		items = append(items, item{output: file, rank: rank, weight: file.Size})
	}
	return items
}

func (o listing) pieceItems() (items []item) {
	for _, piece := range o.patch.Pieces {
		next := item{output: output{Entry: piece.Entry}, patched: piece.Paths, rank: rankEdit, weight: piece.Size}
		if piece.OnlyAdds {
			next.rank = rankWork
		}
		// If a path has two pieces, sorting by weight must not swap them.
		if last := len(items) - 1; last >= 0 && slices.Equal(items[last].patched, piece.Paths) {
			next.weight = max(next.weight, items[last].weight)
		}
		items = append(items, next)
	}
	return items
}

// inBatches puts items in the order of packing. A batch is one large item, or small ones from one toolbox.
func inBatches(items []item) (batches [][]item) {
	// Items are large, so sorting their indexes is far quicker.
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(items[a].rank, items[b].rank), cmp.Compare(items[a].weight, items[b].weight), cmp.Compare(a, b))
	})
	// Files and pieces of the patch fill separate batches. Keyed by isPiece, open has each batch's index, and filled its size.
	open, filled := map[bool]int{}, map[bool]int64{}
	for _, i := range order {
		next := items[i]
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

// packToFit packs at most MaxBytes of outputs, and returns the listing with the omissions added. archive.Journal
// makes the rest of the archive. If ctx ends, packToFit returns what it has packed so far.
func packToFit(ctx context.Context, listed listing) (packed []byte, kept listing) {
	listed.omitted = slices.Clone(listed.omitted)
	packer := archive.NewPacker(MaxBytes)
	listed.packDeleted(ctx, packer)
	batches := inBatches(slices.Concat(listed.pieceItems(), listed.fileItems()))
	source := listed.readAhead(ctx, batches)
	defer source.wait()
	var misses [rankExtra + 1]int
	for i, batch := range batches {
		switch {
		case packer.Full():
			listed.omitItems(ctx, archive.ErrTooLarge, batch...)
		case ctx.Err() != nil:
			listed.omitItems(ctx, ctx.Err(), batch...)
		case batch[0].isSmall():
			listed.packSmall(ctx, packer, listed.withContent(ctx, batch, source.fetch(i)), &misses[batch[0].rank])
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

// withContent returns the items of a batch that could be read, and omits the others.
func (o *listing) withContent(ctx context.Context, batch []item, contents []toolboxrpc.Fetched) []item {
	read := make([]item, 0, len(batch))
	for i, fetched := range contents {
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

// packSmall packs fetched items together, which compresses far better. If they do not fit, it tries each half.
// misses counts the items that have not fitted since the last one that did.
func (o *listing) packSmall(ctx context.Context, packer *archive.Packer, batch []item, misses *int) {
	var err error
	switch {
	case len(batch) == 0:
		return
	case packer.Full():
		o.omitItems(ctx, archive.ErrTooLarge, batch...)
		return
	case batch[0].isPiece():
		err = packer.AddPatch(func(w io.Writer) error { return writePieces(w, batch) })
	default:
		err = packer.AddFiles(func(w *tar.Writer) error { return writeFiles(w, batch) })
	}
	switch half := len(batch) / 2; {
	case err == nil:
		*misses = 0
	case half > 0 && *misses < maxMisses && ctx.Err() == nil:
		o.packSmall(ctx, packer, batch[:half], misses)
		o.packSmall(ctx, packer, batch[half:], misses)
	default:
		*misses += len(batch)
		o.omitItems(ctx, err, batch...)
	}
}

func (o *listing) packLarge(ctx context.Context, packer *archive.Packer, large item) {
	var fileErr, err error
	if large.isPiece() {
		err = packer.AddPatch(func(w io.Writer) error { return o.git.Fetch(ctx, large.Entry, w) })
	} else {
		err = packer.AddFiles(func(w *tar.Writer) error {
			fileErr = o.toolbox.ArchiveEntry(ctx, large.Entry, archive.WorkspacePrefix+large.Path, w)
			return archiveError(ctx, fileErr, w)
		})
	}
	if err := cmp.Or(err, fileErr); err != nil {
		o.omitItems(ctx, err, large)
	}
}

// archiveError returns an error if a file's failure has left the archive unable to take more files.
func archiveError(ctx context.Context, fileErr error, w *tar.Writer) error {
	if fileErr == nil || errors.Is(fileErr, archive.ErrTooLarge) {
		return fileErr
	}
	return cmp.Or(ctx.Err(), w.Flush())
}

// writeAll writes all outputs to w, and returns the listing with the unreadable files omitted. It fails only if w does.
func (o listing) writeAll(ctx context.Context, w *tar.Writer) (listing, error) {
	o.omitted = slices.Clone(o.omitted)
	if o.patch.Size > 0 {
		if fileErr := o.git.ArchiveEntry(ctx, o.patch.Entry, archive.PatchName, w); fileErr != nil {
			if err := archiveError(ctx, fileErr, w); err != nil {
				return o, err
			}
			o.omitItems(ctx, fileErr, o.pieceItems()...)
		}
	}
	if err := o.writeDeleted(w); err != nil {
		return o, err
	}
	batches := inBatches(o.fileItems())
	source := o.readAhead(ctx, batches)
	defer source.wait()
	for i, batch := range batches {
		var err error
		if first := batch[0]; first.isSmall() {
			err = writeFiles(w, o.withContent(ctx, batch, source.fetch(i)))
		} else if fileErr := o.toolbox.ArchiveEntry(ctx, first.Entry, archive.WorkspacePrefix+first.Path, w); fileErr != nil {
			o.omitItems(ctx, fileErr, first)
			err = archiveError(ctx, fileErr, w)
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

// omitItems records missing items. For a piece of the patch, it records the paths that the piece changes.
func (o *listing) omitItems(ctx context.Context, err error, items ...item) {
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
func (o listing) surelyFits() bool {
	size := o.patch.Size
	for _, file := range o.files {
		size += file.Size + int64(tarOverhead+len(file.Path)+len(file.Target))
	}
	for _, work := range o.unmerged {
		size += work.Patch.Size + tarOverhead
	}
	return size < MaxBytes*9/10
}

package repository

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed patch.sh
var patchScript string

const (
	patchFile  = podlayout.GitBase + "/changes.patch"
	piecesDir  = podlayout.GitBase + "/pieces"
	answerFile = podlayout.GitBase + "/answer"

	patchTimeout = 5 * time.Minute
	// maxAnswer bounds the size of the list of names that a script returns.
	maxAnswer = 32 << 20
	// maxUnsplitPatch is the size up to which a patch is one piece.
	maxUnsplitPatch = 256 << 10
)

// Survey is what git knows about a workspace, and the toolbox does not.
type Survey struct {
	// Added are the files that are in the workspace's git index, but not in the cloned commit.
	Added []string
	// submodules and outputs are the paths whose changes are no part of the patch.
	submodules, outputs []string
}

// Patch holds a run's changes, and applies to the commit that was cloned.
type Patch struct {
	// Entry is the file with the whole patch, in the git toolbox.
	toolboxrpc.Entry
	// Pieces are the parts of the patch, in order.
	Pieces []Piece
	// LeftOut are the changes that are not in the patch.
	LeftOut []LeftOut
}

// Piece is a part of a patch that applies without the other parts. A path has one piece, or two if its file type changes.
type Piece struct {
	toolboxrpc.Entry
	Paths []string
	// OnlyAdds means that the piece changes no file of the cloned commit.
	OnlyAdds bool
}

// LeftOut is a change that is not in the patch.
type LeftOut struct {
	toolboxrpc.Change
	// Why is the reason. It is empty for a change that nobody expects in the patch: a new output, or the deletion of a file
	// that was never in the cloned commit.
	Why string
}

// Survey collects what Patch needs from git. outputs are clean paths; Patch leaves out those that are not in the cloned
// commit.
func (r Repository) Survey(ctx context.Context, outputs []string) (Survey, error) {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(path string) bool { return path == "." })
	fields, err := r.query(ctx, nil, "survey", outputs...)
	found := groupByKind(fields)
	return Survey{Added: found["added"], submodules: found["submodule"], outputs: found["absent"]}, err
}

// Compare corrects a list of changes by comparing the workspace with the cloned commit. It is for a toolbox that did not
// record the workspace's initial state, and so lists every file as created and none as deleted.
func (r Repository) Compare(ctx context.Context, changes []toolboxrpc.Change) ([]toolboxrpc.Change, error) {
	fields, err := r.query(ctx, nil, "compare")
	if err != nil {
		return changes, err
	}
	found := groupByKind(fields)
	tracked, changed := setOf(found["H"]), setOf(found["C"])
	changes = slices.DeleteFunc(changes, func(c toolboxrpc.Change) bool { return tracked[c.Path] && !changed[c.Path] })
	for i, c := range changes {
		if c.Kind == workspace.Created && tracked[c.Path] {
			changes[i].Kind = workspace.Modified
		}
	}
	for _, name := range found["R"] {
		changes = append(changes, toolboxrpc.Change{Entry: toolboxrpc.Entry{Path: name}, Kind: workspace.Deleted})
	}
	return changes, nil
}

// Patch makes a patch of created, modified and deleted files. Git reads at most limit bytes of them, the
// smallest first, so that a huge file cannot use up its time or its memory.
func (r Repository) Patch(ctx context.Context, survey Survey, changes []toolboxrpc.Change, limit int64) (Patch, error) {
	taken, leftOut := survey.selectChanges(changes, limit)
	patch := Patch{LeftOut: leftOut}
	if len(taken) == 0 {
		return patch, nil
	}
	var input []byte
	byPath := map[string]toolboxrpc.Change{}
	for _, c := range taken {
		sign := "+"
		if c.Kind == workspace.Deleted {
			sign = "-"
		}
		input = append(input, sign+c.Path+"\x00"...)
		byPath[c.Path] = c
	}
	fields, err := r.query(ctx, input, "patch", strconv.Itoa(maxUnsplitPatch))
	if err != nil {
		return Patch{}, err
	}
	pieces, refused := parsePieces(fields)
	for _, name := range refused {
		patch.LeftOut = append(patch.LeftOut, LeftOut{byPath[name], "git does not take this name"})
	}
	for _, piece := range pieces {
		for _, name := range piece.Paths {
			delete(byPath, name)
		}
	}
	for _, c := range taken {
		if _, unpatched := byPath[c.Path]; unpatched && c.Kind == workspace.Deleted { // The cloned commit never had this file.
			patch.LeftOut = append(patch.LeftOut, LeftOut{Change: c})
		}
	}
	patch.Entry, patch.Pieces, err = r.findPatchFiles(ctx, pieces)
	return patch, err
}

func (s Survey) selectChanges(changes []toolboxrpc.Change, limit int64) (taken []toolboxrpc.Change, leftOut []LeftOut) {
	bySize := slices.Clone(changes)
	slices.SortStableFunc(bySize, func(a, b toolboxrpc.Change) int { return cmp.Compare(a.Size, b.Size) })
	for _, c := range bySize {
		holds := func(dir string) bool { return workspace.Within(c.Path, dir) }
		switch {
		case slices.ContainsFunc(s.outputs, holds):
			leftOut = append(leftOut, LeftOut{Change: c})
		case slices.ContainsFunc(s.submodules, holds):
			leftOut = append(leftOut, LeftOut{c, "it is in a submodule"})
		case c.Size > limit:
			leftOut = append(leftOut, LeftOut{c, fmt.Sprintf("the patch has no room for its %d bytes", c.Size)})
		default:
			taken = append(taken, c)
			limit -= c.Size
		}
	}
	return taken, leftOut
}

// parsePieces reads the output of git's --name-status. patch.sh adds the status "!" for a path that git has refused.
func parsePieces(fields []string) (pieces []Piece, refused []string) {
	for len(fields) >= 2 {
		status, names := fields[0], 1
		if strings.HasPrefix(status, "R") {
			names = min(2, len(fields)-1)
		}
		piece := Piece{Paths: fields[1 : 1+names], OnlyAdds: status == "A"}
		fields = fields[1+names:]
		switch status {
		case "!":
			refused = append(refused, piece.Paths...)
		case "T": // The old file is deleted, and then the new one created.
			pieces = append(pieces, piece, piece)
		default:
			pieces = append(pieces, piece)
		}
	}
	return pieces, refused
}

// findPatchFiles returns the patch's file, and gives each piece its own file. If the script did not split the patch, the
// pieces are joined into one.
func (r Repository) findPatchFiles(ctx context.Context, pieces []Piece) (toolboxrpc.Entry, []Piece, error) {
	entries, err := r.Toolbox.Manifest(ctx, []string{patchFile, piecesDir})
	if errors.Is(err, toolboxrpc.ErrLost) || len(entries) == 0 || entries[0].Path != patchFile {
		return toolboxrpc.Entry{}, nil, errors.Join(errors.New("the patch cannot be found"), err)
	}
	whole, files := entries[0], entries[min(2, len(entries)):]
	if len(files) == len(pieces) {
		for i := range pieces {
			pieces[i].Entry = files[i]
		}
		return whole, pieces, nil
	}
	joined := Piece{Entry: whole}
	for _, piece := range pieces {
		joined.Paths = append(joined.Paths, piece.Paths...)
	}
	return whole, []Piece{joined}, nil
}

// query runs a function of patch.sh, and returns the fields of its answer.
func (r Repository) query(ctx context.Context, input []byte, function string, args ...string) ([]string, error) {
	call := toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}}
	if _, err := r.run(ctx, patchScript, call, patchTimeout, function, args...); err != nil {
		return nil, err
	}
	return r.readAnswer(ctx, answerFile)
}

// readAnswer returns the NUL-terminated fields that a script has written to a file.
func (r Repository) readAnswer(ctx context.Context, file string) ([]string, error) {
	entries, err := r.Toolbox.Manifest(ctx, []string{file})
	if err != nil || len(entries) != 1 || entries[0].Size > maxAnswer {
		return nil, errors.Join(errors.New("git's answer is missing or too long"), err)
	}
	var answer strings.Builder
	if err := r.Toolbox.Fetch(ctx, entries[0], &answer); err != nil {
		return nil, err
	}
	return strings.FieldsFunc(answer.String(), func(r rune) bool { return r == 0 }), nil
}

// groupByKind groups fields that come in pairs of a kind and a path.
func groupByKind(fields []string) map[string][]string {
	found := map[string][]string{}
	for ; len(fields) >= 2; fields = fields[2:] {
		found[fields[0]] = append(found[fields[0]], fields[1])
	}
	return found
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

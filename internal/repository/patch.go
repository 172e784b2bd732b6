package repository

import (
	"cmp"
	"context"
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

const (
	patchFile  = podlayout.GitBase + "/changes.patch"
	piecesDir  = podlayout.GitBase + "/pieces"
	answerFile = podlayout.GitBase + "/answer"

	patchTimeout = 5 * time.Minute
	// maxAnswer bounds the names that the script gives.
	maxAnswer = 32 << 20
	// wholePatch is the size up to which a patch is one piece.
	wholePatch = 256 << 10
)

// Survey is what only git knows of a workspace.
type Survey struct {
	// Added are the files that the tools' git tracks, and the commit lacks.
	Added []string
	// submodules and outputs are the paths whose changes are no part of the patch.
	submodules, outputs []string
}

// Patch applies to the commit that was cloned.
type Patch struct {
	// Entry is all of it, in the repository's toolbox.
	toolboxrpc.Entry
	// Pieces make it up, in order.
	Pieces []Piece
	// LeftOut are the changes that it lacks.
	LeftOut []LeftOut
}

// Piece is a part of a patch that applies without the others. Only a path that changes its type has two.
type Piece struct {
	toolboxrpc.Entry
	Paths []string
	// OnlyAdds says that it touches no file of the commit.
	OnlyAdds bool
}

// LeftOut is a change that is not in the patch.
type LeftOut struct {
	toolboxrpc.Change
	// Why is empty for what nobody expects there: an output, or the deletion of a file, that the commit does not have.
	Why string
}

// Survey looks at the repository. The patch leaves out those of the clean paths in outputs that the commit does not have.
func (r Repository) Survey(ctx context.Context, outputs []string) (Survey, error) {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(path string) bool { return path == "." })
	fields, err := r.query(ctx, nil, "survey", outputs...)
	found := byKind(fields)
	return Survey{Added: found["added"], submodules: found["submodule"], outputs: found["absent"]}, err
}

// Compare corrects the changes of a workspace that has no mark, in which every file seems new and none deleted.
func (r Repository) Compare(ctx context.Context, changes []toolboxrpc.Change) ([]toolboxrpc.Change, error) {
	fields, err := r.query(ctx, nil, "compare")
	if err != nil {
		return changes, err
	}
	found := byKind(fields)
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
	taken, leftOut := survey.choose(changes, limit)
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
	fields, err := r.query(ctx, input, "patch", strconv.Itoa(wholePatch))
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
		if _, unpatched := byPath[c.Path]; unpatched && c.Kind == workspace.Deleted { // The commit never had it.
			patch.LeftOut = append(patch.LeftOut, LeftOut{Change: c})
		}
	}
	patch.Entry, patch.Pieces, err = r.locate(ctx, pieces)
	return patch, err
}

func (s Survey) choose(changes []toolboxrpc.Change, limit int64) (taken []toolboxrpc.Change, leftOut []LeftOut) {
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

// parsePieces reads the fields of git's --name-status, among which ! marks a path that git has refused.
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

// locate finds the patch, and gives each piece its file. If the patch was not split, it joins the pieces.
func (r Repository) locate(ctx context.Context, pieces []Piece) (toolboxrpc.Entry, []Piece, error) {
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

// query runs a function of git.sh, and returns the fields of its answer.
func (r Repository) query(ctx context.Context, input []byte, function string, args ...string) ([]string, error) {
	call := toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}}
	if _, err := r.run(ctx, script, call, patchTimeout, function, args...); err != nil {
		return nil, err
	}
	return r.readAnswer(ctx, answerFile)
}

// readAnswer returns the fields, each ending in NUL, that a script has written to a file.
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

// byKind groups fields that come in pairs of a kind and a path.
func byKind(fields []string) map[string][]string {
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

package repository

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed unmerged.sh
var unmergedScript string

const (
	unmergedDir = podlayout.GitBase + "/unmerged"
	// maxUnmerged bounds the patches, as each takes time when the pod may be stopping.
	maxUnmerged = 50
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Unmerged is work that is in git but not in the working tree: a branch, a stash entry, a tag, or commits that were left on a detached HEAD.
type Unmerged struct {
	// Ref names it below its repository's directory, as in .git/refs/heads/fix.
	Ref string
	// Patch is in the repository's toolbox. Its base name is safe on any file system, and no other has it.
	Patch toolboxrpc.Entry
	// LeftOut are the paths in the workspace whose changes the patch lacks.
	LeftOut []string
	// Err says why there is no patch. With neither, all of its changes are left out.
	Err error
}

// tip is the last commit of unmerged work, and base the one that it shares with the clone or a remote.
type tip struct{ name, commit, base string }

// unmergedPatcher makes the patches of one call of Unmerged.
type unmergedPatcher struct {
	Repository
	cloned    string
	leavesOut func(path string) bool
	// room is the bytes that git may still read, and tried counts the tips so far.
	room  int64
	tried int
}

// Unmerged makes a patch of each piece of work, in the repository and its submodules, whose commits are not in
// HEAD, the commit that was cloned or a remote. Git reads about limit bytes of files at most.
// A repository that cannot be read is returned with its directory as Ref.
func (r Repository) Unmerged(ctx context.Context, cloned string, leavesOut func(path string) bool, limit int64) (all []Unmerged) {
	unread := func(dir string, err error) Unmerged {
		return Unmerged{Ref: dir, Err: fmt.Errorf("its branches and its stash could not be read: %w", err)}
	}
	dirs, err := r.gitDirs(ctx)
	if err == nil {
		// The directory must exist before a sandbox can show it.
		err = r.Toolbox.Seed(ctx, map[string]string{unmergedDir + "/answer": ""})
	}
	if err != nil {
		return []Unmerged{unread(".git", err)}
	}
	p := &unmergedPatcher{Repository: r, cloned: cloned, leavesOut: leavesOut, room: limit}
	for _, d := range dirs {
		fields, err := p.ask(ctx, d, nil, "list", cloned)
		if err != nil {
			all = append(all, unread(d.dir, err))
		}
		for ; len(fields) >= 3; fields = fields[3:] {
			work := p.patch(ctx, d, tip{name: fields[0], commit: fields[1], base: fields[2]})
			if work.Patch.Size > 0 || work.LeftOut != nil || work.Err != nil {
				all = append(all, work)
			}
		}
	}
	return all
}

func (p *unmergedPatcher) patch(ctx context.Context, d *gitDir, t tip) Unmerged {
	work := Unmerged{Ref: d.dir + "/" + t.name}
	p.tried++
	switch {
	case p.leavesOut(d.dir):
		work.Err = errors.New("it may hold files that the policy hides")
		return work
	case p.tried > maxUnmerged:
		work.Err = fmt.Errorf("only %d branches, stash entries, tags and detached commits are kept", maxUnmerged)
		return work
	}
	args := []string{t.commit, t.base}
	if strings.HasPrefix(t.name, "refs/stash") {
		args = append(args, "stash")
	}
	changes, err := p.ask(ctx, d, nil, "changes", args...)
	if err != nil {
		work.Err = err
		return work
	}
	var visible []byte
	for _, change := range changes {
		_, name, _ := strings.Cut(change, "\t")
		if name = path.Join(d.tree, name); p.leavesOut(name) {
			work.LeftOut = append(work.LeftOut, name)
		} else {
			visible = append(visible, change+"\x00"...)
		}
	}
	if visible != nil {
		work.Patch, work.Err = p.write(ctx, d, t, visible)
		p.room -= work.Patch.Size
	}
	return work
}

func (p *unmergedPatcher) write(ctx context.Context, d *gitDir, t tip, changes []byte) (toolboxrpc.Entry, error) {
	label := d.tree + "/" + strings.TrimPrefix(strings.TrimPrefix(t.name, "refs/"), "heads/")
	words := slices.DeleteFunc(unsafeInName.Split(label, -1), func(word string) bool { return word == "" })
	name := fmt.Sprintf("%02d-%.100s.patch", p.tried, strings.Join(words, "-"))
	header := fmt.Sprintf("The work of %q, up to commit %s.\nApply it in %q, to %s.\n\n", t.name, t.commit, d.tree, t.base)
	if err := p.Toolbox.Seed(ctx, map[string]string{unmergedDir + "/" + name: header}); err != nil {
		return toolboxrpc.Entry{}, err
	}
	if _, err := p.ask(ctx, d, changes, "patch", t.base, strconv.FormatInt(p.room, 10), name); err != nil {
		return toolboxrpc.Entry{}, err
	}
	entries, err := p.Toolbox.Manifest(ctx, []string{unmergedDir + "/" + name})
	if err != nil || len(entries) != 1 {
		return toolboxrpc.Entry{}, errors.Join(errors.New("its patch cannot be found"), err)
	}
	return entries[0], nil
}

// ask runs a function of unmerged.sh, and returns the fields of its answer. The real commit has the hidden
// files, and is out of the script's reach, as a tool may have pointed the repository at it.
func (p *unmergedPatcher) ask(ctx context.Context, d *gitDir, input []byte, function string, args ...string) ([]string, error) {
	format := "sha1"
	if len(p.cloned) == 64 {
		format = "sha256"
	}
	call := toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}, Regions: []workspace.Region{
		{Path: podlayout.GitBase, Access: workspace.Hidden},
		{Path: unmergedDir, Access: workspace.Writable},
	}}
	if _, err := p.run(ctx, unmergedScript, call, patchTimeout, format, append([]string{d.dir, function}, args...)...); err != nil {
		return nil, err
	}
	return p.readAnswer(ctx, unmergedDir+"/answer")
}

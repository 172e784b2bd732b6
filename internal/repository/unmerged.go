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
	// maxUnmerged bounds the number of patches, as each takes time and the pod may be stopping.
	maxUnmerged = 50
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Unmerged is work that is in git but not in the working tree: a branch, a stash entry, a tag, or commits that were left on a detached HEAD.
type Unmerged struct {
	// Ref names the work by its git directory and ref, as in .git/refs/heads/fix.
	Ref string
	// Patch is a file in the git toolbox. Its base name is unique, and safe on any file system.
	Patch toolboxrpc.Entry
	// LeftOut are the paths in the workspace whose changes the patch lacks.
	LeftOut []string
	// Err says why there is no patch. If there is neither a patch nor an error, all changes are in LeftOut.
	Err error
}

// tip is the last commit of some unmerged work. base is its merge base with the cloned commit or a remote branch.
type tip struct{ name, commit, base string }

// unmergedPatcher makes the patches of one call of Unmerged.
type unmergedPatcher struct {
	Repository
	cloned    string
	leavesOut func(path string) bool
	// remaining is how many bytes git may still read, and tried counts the tips so far.
	remaining int64
	tried     int
}

// Unmerged makes a patch of each piece of work, in the repository and its submodules, whose commits are not in
// HEAD, the commit that was cloned or a remote. Git reads about limit bytes of files at most.
// A repository that cannot be read is returned with its directory as Ref.
func (r Repository) Unmerged(ctx context.Context, cloned string, leavesOut func(path string) bool, limit int64) (all []Unmerged) {
	unread := func(dir string, err error) Unmerged {
		return Unmerged{Ref: dir, Err: fmt.Errorf("its branches and its stash could not be read: %w", err)}
	}
	dirs, err := r.gitDirs(ctx)
	if err != nil {
		return []Unmerged{unread(".git", err)}
	}
	// The directory must exist before a sandbox can mount it.
	if err := r.Toolbox.Seed(ctx, map[string]string{unmergedDir + "/answer": ""}); err != nil {
		return []Unmerged{unread(".git", err)}
	}
	p := &unmergedPatcher{Repository: r, cloned: cloned, leavesOut: leavesOut, remaining: limit}
	for _, d := range dirs {
		fields, err := p.query(ctx, d, nil, "list", cloned)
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
	changes, err := p.query(ctx, d, nil, "changes", args...)
	if err != nil {
		work.Err = err
		return work
	}
	var visible []byte
	for _, change := range changes {
		_, name, _ := strings.Cut(change, "\t")
		name = path.Join(d.tree, name)
		if p.leavesOut(name) {
			work.LeftOut = append(work.LeftOut, name)
		} else {
			visible = append(visible, change+"\x00"...)
		}
	}
	if visible != nil {
		work.Patch, work.Err = p.write(ctx, d, t, visible)
		p.remaining -= work.Patch.Size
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
	if _, err := p.query(ctx, d, changes, "patch", t.base, strconv.FormatInt(p.remaining, 10), name); err != nil {
		return toolboxrpc.Entry{}, err
	}
	entries, err := p.Toolbox.Manifest(ctx, []string{unmergedDir + "/" + name})
	if err != nil || len(entries) != 1 {
		return toolboxrpc.Entry{}, errors.Join(errors.New("its patch cannot be found"), err)
	}
	return entries[0], nil
}

// query runs a function of unmerged.sh, and returns the fields of its answer. As in runHide, the script cannot see the copy
// of the cloned commit, which has the hidden files.
func (p *unmergedPatcher) query(ctx context.Context, d *gitDir, input []byte, function string, args ...string) ([]string, error) {
	call := toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}, Regions: []workspace.Region{
		{Path: podlayout.GitBase, Access: workspace.Hidden},
		{Path: unmergedDir, Access: workspace.Writable},
	}}
	if _, err := p.run(ctx, unmergedScript, call, patchTimeout, objectFormat(p.cloned), append([]string{d.dir, function}, args...)...); err != nil {
		return nil, err
	}
	return p.readAnswer(ctx, unmergedDir+"/answer")
}

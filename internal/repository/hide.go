package repository

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed hide.sh
var hideScript string

// gitDir is the repository or one of its submodules: a working tree and its git directory. All paths are relative to the
// workspace.
type gitDir struct {
	tree, dir string
	// paths lists every file that is in the index or in any commit.
	paths []string
}

// Hide removes every version of the hidden files from the git objects of the workspace's repository and its submodules, and
// makes git skip those files. commit is the commit that was cloned. Removed content is not restored if the restrictions are
// later relaxed.
func (r Repository) Hide(ctx context.Context, commit string, rules Restrictions) error {
	// The key of the restrictions is stored once they are applied, so that a resumed run does not repeat the work.
	wanted := rules.Key()
	done, err := r.readList(ctx, "restrictions")
	if err != nil || wanted == strings.Join(done, "") {
		return err
	}
	dirs, err := r.gitDirs(ctx)
	if err != nil {
		return err
	}
	format := objectFormat(commit)

	// A link in one repository can hide files of another, so all are listed first.
	links := map[string]string{}
	for _, d := range dirs {
		if err := r.Toolbox.Seed(ctx, map[string]string{listsDir + "/ignored": rules.ignorePatterns(d.tree)}); err != nil {
			return err
		}
		if err := r.listPaths(ctx, format, d, links); err != nil {
			return fmt.Errorf("listing the files in %s: %w", d.dir, err)
		}
	}
	for _, d := range dirs {
		if err := r.hideIn(ctx, format, d, rules, links); err != nil {
			return fmt.Errorf("taking hidden files out of %s: %w", d.dir, err)
		}
	}
	return r.Toolbox.Seed(ctx, map[string]string{listsDir + "/restrictions": wanted + "\x00"})
}

// objectFormat returns git's name for the hash function that made a commit ID.
func objectFormat(commit string) string {
	if len(commit) == 64 {
		return "sha256"
	}
	return "sha1"
}

func (r Repository) gitDirs(ctx context.Context) ([]*gitDir, error) {
	fields, err := r.readList(ctx, "repositories")
	dirs := []*gitDir{{tree: ".", dir: ".git"}}
	for pair := range slices.Chunk(fields, 2) {
		dirs = append(dirs, &gitDir{tree: pair[0], dir: pair[len(pair)-1]})
	}
	return dirs, err
}

// listPaths fills in d.paths, and adds each symbolic link of d, with its target, to links.
func (r Repository) listPaths(ctx context.Context, format string, d *gitDir, links map[string]string) error {
	if err := r.runHide(ctx, "list", format, d); err != nil {
		return err
	}
	names, err := r.readList(ctx, "paths")
	if err != nil {
		return err
	}
	for _, name := range names {
		d.paths = append(d.paths, path.Join(d.tree, name))
	}
	fields, err := r.readList(ctx, "links")
	for pair := range slices.Chunk(fields, 2) {
		links[path.Join(d.tree, pair[0])] = pair[len(pair)-1]
	}
	return err
}

func (r Repository) hideIn(ctx context.Context, format string, d *gitDir, rules Restrictions, links map[string]string) error {
	linksTo := map[string][]string{}
	for link, target := range links {
		linksTo[target] = append(linksTo[target], link)
	}
	roots := map[string]bool{}
	for _, name := range d.paths {
		if root := rules.hiddenRoot(name, linksTo); root != "" {
			roots[relativeTo(d.tree, root)] = true
		}
	}
	if len(roots) == 0 {
		return nil
	}
	var hidden, sparse strings.Builder
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		fmt.Fprintln(&sparse, literalPattern(root))
		fmt.Fprintln(&hidden, "/"+strings.TrimSuffix(path.Join("/", strings.ReplaceAll(root, "\n", "?")), "/")+"/")
	}
	err := r.Toolbox.Seed(ctx, map[string]string{
		listsDir + "/hidden":  hidden.String(),
		listsDir + "/sparse":  sparse.String(),
		listsDir + "/ignored": sparse.String() + rules.ignorePatterns(d.tree),
	})
	if err != nil {
		return err
	}
	return r.runHide(ctx, "hide", format, d)
}

// runHide runs a function of hide.sh. The script cannot see the copy of the cloned commit in GitBase, which has the hidden
// files, because a tool may have pointed the workspace's repository at that copy.
func (r Repository) runHide(ctx context.Context, function, format string, d *gitDir) error {
	call := toolboxrpc.Call{Regions: []workspace.Region{
		{Path: podlayout.GitBase, Access: workspace.Hidden},
		{Path: listsDir, Access: workspace.Writable},
		{Path: podlayout.GitTree + "/.git", Access: workspace.Writable},
	}}
	_, err := r.run(ctx, hideScript, call, cloneTimeout, function, format, d.tree, d.dir)
	return err
}

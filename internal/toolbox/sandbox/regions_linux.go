package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// strictness orders the kinds of access.
var strictness = map[workspace.Access]int{workspace.Writable: 1, workspace.ReadOnly: 2, workspace.Hidden: 3}

func stricter(a, b workspace.Access) workspace.Access {
	if strictness[a] > strictness[b] {
		return a
	}
	return b
}

// region is a node in the tree of a command's regions and their parent directories.
type region struct {
	path string
	// own is empty for a directory that only leads to regions.
	own workspace.Access
	// pinned keeps it from being renamed or replaced, as a restriction is found by way of it.
	pinned   bool
	children map[string]*region
}

// regionTree arranges regions by path. Of two for one path, the stricter holds.
func regionTree(root *os.Root, regions []workspace.Region) (*region, error) {
	tree := &region{path: "."}
	for _, r := range regions {
		if !fs.ValidPath(strings.ToValidUTF8(r.Path, "?")) || strings.ContainsRune(r.Path, 0) || strictness[r.Access] == 0 {
			return nil, fmt.Errorf("invalid region %q with access %q", r.Path, r.Access)
		}
		node, _ := tree.reach(r.Path)
		node.own = stricter(node.own, r.Access)
	}
	if tree.own == "" {
		tree.own = workspace.ReadOnly
	}
	// A mount cannot sit on a symlink, so a restriction behind one goes to where the link leads.
	for _, r := range regions {
		if r.Access == workspace.Writable {
			continue
		}
		if target := nofollow.Trace(root, r.Path, tree.pin); target != r.Path && !workspace.Within(target, "..") {
			node, access := tree.reach(target)
			node.own = stricter(access, r.Access)
		}
	}
	return tree, nil
}

// reach returns the node for name, which it adds if need be, and the access that holds there.
func (r *region) reach(name string) (*region, workspace.Access) {
	access := r.own
	if name == "." {
		return r, access
	}
	for component := range strings.SplitSeq(name, "/") {
		r = r.child(component)
		access = r.access(access)
	}
	return r, access
}

func (r *region) pin(name string) {
	node, _ := r.reach(name)
	node.pinned = true
}

// hide hides name, and overrules the regions below it.
func (r *region) hide(name string) {
	node, _ := r.reach(name)
	node.own, node.children = workspace.Hidden, nil
}

// hides reports whether name is hidden. Unlike reach, it adds no node.
func (r *region) hides(name string) bool {
	access := r.own
	for component := range strings.SplitSeq(name, "/") {
		if r = r.children[component]; r == nil {
			break
		}
		access = r.access(access)
	}
	return access == workspace.Hidden
}

func (r *region) child(name string) *region {
	if r.children == nil {
		r.children = map[string]*region{}
	}
	if r.children[name] == nil {
		r.children[name] = &region{path: path.Join(r.path, name)}
	}
	return r.children[name]
}

func (r *region) sortedChildren() []*region {
	return slices.SortedFunc(maps.Values(r.children), func(a, b *region) int { return strings.Compare(a.path, b.path) })
}

// access returns what holds at r, given what holds in its parent.
func (r *region) access(inherited workspace.Access) workspace.Access {
	if r.own == "" {
		return inherited
	}
	return r.own
}

// has reports whether r or a region below it passes the test.
func (r *region) has(test func(*region) bool) bool {
	for _, child := range r.children {
		if child.has(test) {
			return true
		}
	}
	return test(r)
}

func (r *region) grants() bool {
	return r.has(func(r *region) bool { return r.own == workspace.Writable })
}

func (r *region) restricts() bool {
	return r.has(func(r *region) bool { return r.pinned || r.own == workspace.ReadOnly || r.own == workspace.Hidden })
}

// Package region holds the tree that says which parts of the workspace a process may read or write, and the
// placeholders for the parts that do not exist.
package region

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

// Stricter returns the access that allows less.
func Stricter(a, b workspace.Access) workspace.Access {
	if strictness[a] > strictness[b] {
		return a
	}
	return b
}

// Node is a region of the workspace, or a directory above one.
type Node struct {
	Path string
	// Own is the access that was set for this path. It is empty if the node inherits its access.
	Own workspace.Access
	// Pinned forbids renaming or replacing the path, because the way to a restricted path leads through it.
	Pinned   bool
	Children map[string]*Node
}

// NewTree arranges regions by path. Of two regions with the same path, the stricter one applies.
func NewTree(root *os.Root, regions []workspace.Region) (*Node, error) {
	tree := &Node{Path: "."}
	for _, r := range regions {
		if !fs.ValidPath(strings.ToValidUTF8(r.Path, "?")) || strings.ContainsRune(r.Path, 0) || strictness[r.Access] == 0 {
			return nil, fmt.Errorf("invalid region %q with access %q", r.Path, r.Access)
		}
		node, _ := tree.Add(r.Path)
		node.Own = Stricter(node.Own, r.Access)
	}
	if tree.Own == "" {
		tree.Own = workspace.ReadOnly
	}
	// A symlink cannot be mounted on, so a restriction on a path with a symlink is also put on the target.
	for _, r := range regions {
		if r.Access == workspace.Writable {
			continue
		}
		if target := nofollow.Trace(root, r.Path, tree.Pin); target != r.Path && !workspace.Within(target, "..") {
			node, access := tree.Add(target)
			node.Own = Stricter(access, r.Access)
		}
	}
	return tree, nil
}

// Add returns the node for name, creating it if necessary, and the access that applies there.
func (r *Node) Add(name string) (*Node, workspace.Access) {
	access := r.Own
	if name == "." {
		return r, access
	}
	for component := range strings.SplitSeq(name, "/") {
		r = r.Child(component)
		access = r.Access(access)
	}
	return r, access
}

// Pin sets Pinned on the node for name.
func (r *Node) Pin(name string) {
	node, _ := r.Add(name)
	node.Pinned = true
}

// Hide hides name and drops the regions below it.
func (r *Node) Hide(name string) {
	node, _ := r.Add(name)
	node.Own, node.Children = workspace.Hidden, nil
}

// Hides reports whether name is hidden. It adds no node.
func (r *Node) Hides(name string) bool {
	access := r.Own
	for component := range strings.SplitSeq(name, "/") {
		r = r.Children[component]
		if r == nil {
			break
		}
		access = r.Access(access)
	}
	return access == workspace.Hidden
}

// Child returns the named child, creating it if necessary.
func (r *Node) Child(name string) *Node {
	if r.Children == nil {
		r.Children = map[string]*Node{}
	}
	if r.Children[name] == nil {
		r.Children[name] = &Node{Path: path.Join(r.Path, name)}
	}
	return r.Children[name]
}

// SortedChildren returns the children in order of path.
func (r *Node) SortedChildren() []*Node {
	return slices.SortedFunc(maps.Values(r.Children), func(a, b *Node) int { return strings.Compare(a.Path, b.Path) })
}

// Access returns the access at r, given the access at its parent.
func (r *Node) Access(inherited workspace.Access) workspace.Access {
	if r.Own == "" {
		return inherited
	}
	return r.Own
}

// Any reports whether r or a node below it passes the test.
func (r *Node) Any(test func(*Node) bool) bool {
	for _, child := range r.Children {
		if child.Any(test) {
			return true
		}
	}
	return test(r)
}

// HasWritable reports whether r or a node below it is writable.
func (r *Node) HasWritable() bool {
	return r.Any(func(r *Node) bool { return r.Own == workspace.Writable })
}

// HasRestriction reports whether r or a node below it is read-only, hidden or pinned.
func (r *Node) HasRestriction() bool {
	return r.Any(func(r *Node) bool { return r.Pinned || r.Own == workspace.ReadOnly || r.Own == workspace.Hidden })
}

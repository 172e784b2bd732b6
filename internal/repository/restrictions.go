package repository

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// Restrictions are the files that a policy hides or protects from every process, even an approved one.
type Restrictions struct {
	// Hidden holds the globs of sandbox.hidden.
	Hidden workspace.Globs
	// Regions are sorted with parents first.
	Regions []workspace.Region
	// Rules are set if the policy's rules have globs. This package uses only the paths that they hide.
	Rules *workspace.Rules
}

// RestrictionsOf returns the paths that a gate hides or protects, even from approved calls.
func RestrictionsOf(gate *policy.Gate) Restrictions {
	return Restrictions{Hidden: gate.Hidden(), Regions: gate.Regions(true), Rules: gate.GlobRules(nil)}
}

// Key returns a string that is equal for restrictions that have the same effect on git, and empty if they have none.
func (r Restrictions) Key() string {
	hidesRegion := slices.ContainsFunc(r.Regions, func(region workspace.Region) bool { return region.Access == workspace.Hidden })
	if r.Rules.MayHide() {
		return fmt.Sprintf("%q %q %#v", r.Hidden, r.Regions, r.Rules.Hidden)
	}
	if !hidesRegion && r.ignorePatterns(".") == "" {
		return ""
	}
	return fmt.Sprintf("%q %q", r.Hidden, r.Regions)
}

// hiddenRoot returns "" if name is visible. Otherwise it returns name, or a directory above name that is entirely hidden. As
// in a sandbox, the target of a hidden link is hidden too.
func (r Restrictions) hiddenRoot(name string, linksTo map[string][]string) string {
	if root := r.hiddenRootByName(name); root != "" {
		return root
	}
	for above := range workspace.PathAndParents(name) {
		for _, link := range linksTo[above] {
			if root := r.hiddenRootByName(path.Join(link, relativeTo(above, name))); root != "" {
				return path.Join(above, relativeTo(link, root))
			}
		}
	}
	return ""
}

// hiddenRootByName is hiddenRoot without regard to links.
func (r Restrictions) hiddenRootByName(name string) (root string) {
	for _, region := range r.Regions {
		switch {
		case !workspace.Within(name, region.Path):
		case region.Access != workspace.Hidden:
			root = ""
		case r.appliesToWholeTree(region):
			root = region.Path
		default:
			root = name
		}
	}
	if r.Rules != nil {
		// A glob can make an exception at any depth, so no directory is known to be hidden whole.
		root = ""
		if r.Rules.Hides(name) {
			root = name
		}
	}
	for above := range workspace.PathAndParents(name) {
		if !r.Hidden.Cover(above) {
			break
		}
		root = above
	}
	return root
}

// appliesToWholeTree reports whether every region below outer has the same access as outer, or is hidden.
func (r Restrictions) appliesToWholeTree(outer workspace.Region) bool {
	return !slices.ContainsFunc(r.Regions, func(inner workspace.Region) bool {
		return workspace.Within(inner.Path, outer.Path) && inner.Access != outer.Access && inner.Access != workspace.Hidden
	})
}

// ignorePatterns returns .gitignore patterns for the untracked files that git must skip in the working tree at dir. Git can
// neither read a hidden file, nor remove the placeholder that the sandbox mounts for a protected path.
func (r Restrictions) ignorePatterns(dir string) string {
	var patterns strings.Builder
	for _, glob := range r.Hidden {
		patterns.WriteString(globPatterns("/", dir, glob.Pattern))
		for _, exception := range glob.Except {
			patterns.WriteString(globPatterns("!/", dir, exception))
		}
	}
	for _, region := range r.Regions {
		inTree := region.Path != dir && workspace.Within(region.Path, dir) && !workspace.Within(region.Path, ".git")
		// With globs, some files in the region may be writable, and git must not leave those out of a commit.
		if inTree && region.Access != workspace.Writable && r.appliesToWholeTree(region) && r.Rules == nil {
			fmt.Fprintln(&patterns, literalPattern(relativeTo(dir, region.Path)))
		}
	}
	return patterns.String()
}

// globPatterns translates a glob into lines for a .gitignore in dir, expanding braces. Each line starts with prefix.
func globPatterns(prefix, dir, glob string) string {
	var patterns strings.Builder
	for _, plain := range workspace.ExpandBraces(glob) {
		for _, rest := range globsBelow(dir, plain) {
			for _, form := range workspace.Forms(rest) { // Git compares bytes, so each Unicode form needs a pattern.
				fmt.Fprintln(&patterns, prefix+strings.NewReplacer("\n", "?", " ", `\ `).Replace(form))
			}
		}
	}
	return patterns.String()
}

// globsBelow rewrites a glob that has no braces into the globs that match the same paths relative to dir.
func globsBelow(dir, glob string) []string {
	if dir == "." {
		return []string{glob}
	}
	name, deeper, _ := strings.Cut(dir, "/")
	deeper = path.Clean(deeper)
	switch first, rest, _ := strings.Cut(glob, "/"); {
	case first == "**":
		return append(globsBelow(deeper, glob), globsBelow(dir, rest)...)
	case rest != "" && workspace.Match(first, name):
		return globsBelow(deeper, rest)
	}
	return nil
}

// literalPattern returns the .gitignore pattern that matches only the given path.
func literalPattern(name string) string {
	if name == "." {
		return "/*"
	}
	return "/" + patternEscaper.Replace(name)
}

// relativeTo returns name as seen from dir, or "." if it does not lie below dir.
func relativeTo(dir, name string) string {
	if dir == "." {
		return name
	}
	if rest, below := strings.CutPrefix(name, dir+"/"); below {
		return rest
	}
	return "."
}

package repository

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// Restrictions are what a policy keeps from every process, even an approved one.
type Restrictions struct {
	// Hidden holds the globs of sandbox.hidden.
	Hidden workspace.Globs
	// Regions come parents first.
	Regions []workspace.Region
	// Rules are set if the policy's rules have globs. Only what they hide counts here.
	Rules *workspace.Rules
}

// Key is the same for restrictions that git must treat alike, and empty for those that do not concern it.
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

// hiddenRoot returns "" if name is visible. Otherwise it returns name, or a directory above it that is
// hidden whole. As in a sandbox, what is hidden by way of a link is hidden under its own name too.
func (r Restrictions) hiddenRoot(name string, linksTo map[string][]string) string {
	if root := r.rootByName(name); root != "" {
		return root
	}
	for above := range workspace.Lineage(name) {
		for _, link := range linksTo[above] {
			if root := r.rootByName(path.Join(link, relativeTo(above, name))); root != "" {
				return path.Join(above, relativeTo(link, root))
			}
		}
	}
	return ""
}

func (r Restrictions) rootByName(name string) (root string) {
	for _, region := range r.Regions {
		switch {
		case !workspace.Within(name, region.Path):
		case region.Access != workspace.Hidden:
			root = ""
		case r.holdsWhole(region):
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
	for above := range workspace.Lineage(name) {
		if !r.Hidden.Cover(above) {
			break
		}
		root = above
	}
	return root
}

// holdsWhole reports whether no region below this one grants more than it does.
func (r Restrictions) holdsWhole(outer workspace.Region) bool {
	return !slices.ContainsFunc(r.Regions, func(inner workspace.Region) bool {
		return workspace.Within(inner.Path, outer.Path) && inner.Access != outer.Access && inner.Access != workspace.Hidden
	})
}

// ignorePatterns returns, in the syntax of .gitignore, the untracked files that git must pass over in the
// working tree at dir: it could not read a hidden one, nor remove the placeholder of a protected one.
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
		// With globs, some files in it may be writable, and must not be left out of a commit.
		if inTree && region.Access != workspace.Writable && r.holdsWhole(region) && r.Rules == nil {
			fmt.Fprintln(&patterns, literalPattern(relativeTo(dir, region.Path)))
		}
	}
	return patterns.String()
}

// globPatterns returns a glob in the syntax of a .gitignore in dir, which has no braces. Each line starts with prefix.
func globPatterns(prefix, dir, glob string) string {
	var patterns strings.Builder
	for _, plain := range workspace.ExpandBraces(glob) {
		for _, rest := range globsBelow(dir, plain) {
			for _, form := range workspace.Forms(rest) { // Git compares bytes.
				fmt.Fprintln(&patterns, prefix+strings.NewReplacer("\n", "?", " ", `\ `).Replace(form))
			}
		}
	}
	return patterns.String()
}

// globsBelow returns what is left of a glob without braces for the paths in dir.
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

// literalPattern matches just one path, in the syntax of .gitignore.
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

package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/typo"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

const wildcards = `*?[]{}\`

var (
	// bracketedName is a name that web frameworks give to a route, such as [locale], [...slug] or [id].tsx.
	bracketedName = regexp.MustCompile(`^\[+(\.\.\.)?[A-Za-z_][\w-]*\]+(\.|$)`)
	onlyRanges    = regexp.MustCompile(`^\[(\w-\w)+\]`)
	// bracedName matches braces that hold no alternatives, as in {{cookiecutter.name}}.
	bracedName = regexp.MustCompile(`\{\{[^{},]*\}\}|\{[^{},]*\}`)
)

// RestrictsByGlob returns the name of an enforced policy that would allow more if its globs matched nothing, or "".
func (g *Gate) RestrictsByGlob() string {
	for _, p := range g.enforced {
		if p.restrictsByGlob {
			return p.Name
		}
	}
	return ""
}

// restrictsByGlob reads the spec and not the compiled rule, because dir/** is compiled to a plain path.
func restrictsByGlob(rule v1alpha1.GatingRule) bool {
	return rule.Action != allow && slices.ContainsFunc(rule.Inside, workspace.IsGlob) ||
		rule.Action != block && slices.ContainsFunc(rule.Outside, workspace.IsGlob)
}

// directoryGlob compiles a clean entry of inside, outside or writable that holds a "*".
func (c *compiler) directoryGlob(path *field.Path, entry string) string {
	names := strings.Split(entry, "/")
	// A directory covers everything below it anyway. Unlike a glob, a plain path is protected even before it exists.
	for len(names) > 0 && names[len(names)-1] == "**" {
		names = names[:len(names)-1]
	}
	if len(names) == 0 {
		return "."
	}
	plain := strings.Join(names, "/")
	for i, name := range names {
		if route := bracketedName.FindString(name); !onlyRanges.MatchString(name) {
			name = workspace.QuoteGlob(route) + name[len(route):]
		}
		names[i] = bracedName.ReplaceAllStringFunc(name, workspace.QuoteGlob)
	}
	glob := strings.Join(names, "/")
	switch {
	case glob == workspace.QuoteGlob(plain) && !workspace.IsGlob(plain):
		return plain
	case !doublestar.ValidatePattern(glob) || strings.Count(glob, "{")-strings.Count(glob, `\{`) > maxAlternatives:
		c.Dead(path, entry, "is not a valid glob, such as **/*.lock or src/**/*.{pb.go,gen.ts}")
		return workspace.QuoteGlob(entry)
	case !workspace.IsGlob(glob):
		return glob + "/**"
	case !strings.Contains(entry, "/"):
		c.Warn(path, "matches only at the top of the workspace; write **/%s to match at any depth", entry)
	}
	return glob
}

// hidden compiles the entries of sandbox.hidden. As in .gitignore, the last entry that matches a path decides, and
// an exception cannot reveal a file inside a hidden directory.
func (c *compiler) hidden(path *field.Path, entries []string) workspace.Globs {
	if !c.AtMost(path, len(entries), strict.MaxItems, "entries") {
		return nil
	}
	var patterns []string
	exceptions := map[int]int{} // from the index of an entry to that of its pattern
	for i, entry := range entries {
		written, isException := strings.CutPrefix(typo.Anchor(entry), "!")
		switch {
		case !isException:
			// ./!name is a name, and must not turn into an exception once it is clean.
			pattern := c.glob(path.Index(i), entry)
			if strings.HasPrefix(pattern, "!") {
				pattern = `\` + pattern
			}
			patterns = append(patterns, pattern)
		case written == "" || written[0] == '/' || written[0] == '~' || !doublestar.ValidatePattern(written):
			c.Dead(path.Index(i), entry, `is not "!" and then a glob that is relative to the workspace, such as "!**/.env.example"`)
		case strings.HasSuffix(written, "*/"):
			c.Dead(path.Index(i), entry, `cannot match directories alone; name the directory, as in "!config/public"`)
		default:
			exception := c.glob(path.Index(i), written)
			for n, earlier := range patterns {
				// dir/** would match dir itself, and so leave nothing to except.
				if len(c.Errors) == 0 && earlier[0] != '!' && strings.HasSuffix("/"+earlier, "/**") && mayOverlap(earlier, exception) {
					patterns[n] = strings.TrimSuffix(earlier, "*")
				}
			}
			exceptions[i] = len(patterns)
			patterns = append(patterns, "!"+exception)
		}
	}
	if len(c.Errors) > 0 {
		return nil // an invalid pattern cannot be compared
	}
	globs := workspace.NewGlobs(patterns...)
	for i, entry := range entries {
		if n, isException := exceptions[i]; isException {
			if fix := whyNoEffect(patterns[n][1:], patterns[:n], patterns[n+1:], globs); fix != "" {
				c.Dead(path.Index(i), entry, fix)
			}
		}
	}
	return globs
}

// whyNoEffect explains why an exception can never reveal a file, or returns "" if it can.
func whyNoEffect(exception string, before, after []string, all workspace.Globs) string {
	dir := literalPrefix(exception)
	for _, above := range slices.Backward(slices.Collect(workspace.PathAndParents(dir))) {
		if above != exception && all.Cover(above) {
			return `is an exception inside "` + above + `", which is hidden whole; hide "` + above + `/*" instead, and put the exception after that`
		}
	}
	hidesSameFiles := func(pattern string) bool { return pattern[0] != '!' && mayOverlap(pattern, exception) }
	switch {
	case !slices.ContainsFunc(before, hidesSameFiles):
		return `is an exception to no entry before it; put it after an entry of this policy that matches the same files, ` +
			`as in ["**/.env*", "!**/.env.example"], ["secrets/*", "!secrets/README.md"] or ["**/*.pem", "!testdata/**"]`
	case slices.Contains(after, exception), dir == exception && all.Cover(exception):
		return "is an exception that a later entry hides again; move it to the end of the list"
	}
	return ""
}

// literalPrefix returns the longest path without wildcards that contains all matches of a pattern.
func literalPrefix(pattern string) string {
	first := strings.IndexAny(pattern, wildcards)
	if first < 0 {
		return pattern
	}
	if end := strings.LastIndexByte(pattern[:first], '/'); end > 0 {
		return pattern[:end]
	}
	return "."
}

// mayOverlap is false only if no path matches both patterns.
func mayOverlap(a, b string) bool {
	const maxCommas = 16 // each multiplies the pairs to compare
	if strings.Count(a+b, ",") > maxCommas {
		return true
	}
	for _, a := range workspace.ExpandBraces(a) {
		for _, b := range workspace.ExpandBraces(b) {
			if namesMayOverlap(strings.Split(a, "/"), strings.Split(b, "/")) {
				return true
			}
		}
	}
	return false
}

// namesMayOverlap compares two patterns from both ends, up to a "**" in either.
func namesMayOverlap(a, b []string) bool {
	for i := 0; i < min(len(a), len(b)) && a[i] != "**" && b[i] != "**"; i++ {
		if !nameMayOverlap(a[i], b[i]) {
			return false
		}
	}
	for i, j := len(a)-1, len(b)-1; min(i, j) >= 0 && a[i] != "**" && b[j] != "**"; i, j = i-1, j-1 {
		if !nameMayOverlap(a[i], b[j]) {
			return false
		}
	}
	return len(a) == len(b) || slices.Contains(a, "**") || slices.Contains(b, "**")
}

func nameMayOverlap(a, b string) bool {
	switch {
	case !strings.ContainsAny(a, wildcards):
		return doublestar.MatchUnvalidated(b, a)
	case !strings.ContainsAny(b, wildcards):
		return doublestar.MatchUnvalidated(a, b)
	}
	startA, startB := a[:strings.IndexAny(a, wildcards)], b[:strings.IndexAny(b, wildcards)]
	endA, endB := a[strings.LastIndexAny(a, wildcards)+1:], b[strings.LastIndexAny(b, wildcards)+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) && (strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

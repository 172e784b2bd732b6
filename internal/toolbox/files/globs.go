package files

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var (
	// bracketed matches an escape, or a group such as [id] or {{name}}, which may be glob syntax or a literal file name.
	bracketed = regexp.MustCompile(`\\.|\[\[[^][/\\]+\]\]|\{\{[^{},/\\]+\}\}|\[[^][{},/\\]+\]|\{[^][{},/\\]+\}`)
	// extension matches what may be a file's extension, such as py or .d.ts.
	extension = regexp.MustCompile(`^(\.[\w+.-]+|[\w+]+)$`)

	escapeBrackets = strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
)

// filter selects paths by a list of globs, in the forms that people and models write.
type filter struct{ include, exclude []glob }

// glob is one valid pattern, in NFC.
type glob struct {
	pattern string
	// fromTop is set if the pattern is relative only to the workspace, and not also to the start of the walk.
	fromTop, onlyDirs bool
}

// parseFilter parses a list of globs. If contents is set, the name of a directory selects everything in that directory.
func parseFilter(list string, contents bool) (f filter, err error) {
	parts := splitList(norm.NFC.String(list))
	if len(parts) > 1 && !strings.Contains(list, "!") {
		parts = append(parts, norm.NFC.String(list)) // A name may have a comma.
	}
	for _, part := range parts {
		part, excludes := strings.CutPrefix(part, "!")
		for _, g := range expandGlob(part, contents, excludes) {
			switch {
			case !doublestar.ValidatePattern(g.pattern):
				return f, fmt.Errorf("%q is not a valid glob; close its brackets and braces, or escape them with a backslash", list)
			case excludes:
				f.exclude = append(f.exclude, g)
			default:
				f.include = append(f.include, g)
			}
		}
	}
	return f, nil
}

// splitList splits at commas, semicolons and bars outside brackets, and at a space between two globs.
func splitList(list string) (parts []string) {
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth = max(0, depth-1)
		case depth > 0:
		case c == ',' || c == ';' || c == '|', c == ' ' && strings.Contains(list[start:i], "*.") && strings.Contains(list[i:], "*"):
			parts, start = append(parts, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return slices.DeleteFunc(append(parts, strings.TrimSpace(list[start:])), func(part string) bool { return part == "" })
}

// expandGlob returns the globs that one part of a list stands for.
func expandGlob(part string, contents, excludes bool) []glob {
	var g glob
	part, g.onlyDirs = strings.CutSuffix(part, "/")
	anyDepth, isName := !strings.Contains(part, "/"), !strings.ContainsAny(part, "*?")
	g.fromTop = path.IsAbs(part)
	if g.fromTop {
		part = strings.TrimPrefix(strings.TrimPrefix(part, workspace.Root+"/"), "/")
	}
	g.pattern = orLiteral(strings.TrimPrefix(part, "./"))
	if strings.Contains(part, "{") {
		g.pattern = strings.ReplaceAll(g.pattern, ", ", ",")
	}
	if !anyDepth {
		g.pattern = strings.ReplaceAll(g.pattern, "**.", "**/*.")
	}
	directory := glob{pattern: g.pattern + "/**", fromTop: g.fromTop}
	if anyDepth && (excludes || g.onlyDirs) {
		directory.pattern = "**/" + directory.pattern
	}
	if !anyDepth && !strings.Contains(g.pattern, "/") {
		g.pattern = "./" + g.pattern
	}
	globs := []glob{g}
	if (contents || excludes) && (isName || g.onlyDirs) {
		globs = append(globs, directory)
	}
	if extension.MatchString(part) && !g.onlyDirs {
		globs = append(globs, glob{pattern: "*." + strings.TrimPrefix(part, ".")})
	}
	return globs
}

// orLiteral lets [id] and {id} match themselves too, and [[...id]] and {{id}} only themselves.
func orLiteral(pattern string) string {
	return bracketed.ReplaceAllStringFunc(pattern, func(group string) string {
		switch {
		case group[0] == '\\':
			return group
		case group[1] == group[0]:
			return escapeBrackets.Replace(group)
		}
		return "{" + group + "," + escapeBrackets.Replace(group) + "}"
	})
}

// selects reports whether the filter accepts name, which a walk from start has found.
func (f filter) selects(start, name string, isDir bool) bool {
	if len(f.include)+len(f.exclude) == 0 {
		return true
	}
	below, name := norm.NFC.String(strings.TrimPrefix(name, start+"/")), norm.NFC.String(name)
	matches := func(g glob) bool {
		switch pattern, anchored := strings.CutPrefix(g.pattern, "./"); {
		case g.onlyDirs && !isDir:
			return false
		case !anchored && !strings.Contains(pattern, "/"):
			return doublestar.MatchUnvalidated(pattern, path.Base(name))
		default:
			return doublestar.MatchUnvalidated(pattern, name) || !g.fromTop && doublestar.MatchUnvalidated(pattern, below)
		}
	}
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}

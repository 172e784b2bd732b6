package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// defaultProtected is publishing.protected for a policy that does not set it. docs/reference/toolpolicy.md lists it.
var defaultProtected = newProtectedPaths(
	// CI, and what runs when a commit is made or a checkout is opened
	".github", ".gitlab", "**/*.gitlab-ci.y*ml", ".gitea", ".forgejo", "**/Jenkinsfile*", "**/*.jenkinsfile", ".circleci", ".buildkite", ".tekton",
	".teamcity", ".semaphore", ".woodpecker*", ".drone.*", ".travis.yml", ".cirrus.*", "*appveyor.y*ml", "bitbucket-pipelines.yml",
	"**/*azure-pipelines*", ".azuredevops", "**/cloudbuild*.y*ml", "**/buildspec*.y*ml", ".pre-commit-config.yaml", ".husky", ".githooks", ".devcontainer*",
	// owners
	"**/CODEOWNERS", "**/OWNERS", "**/OWNERS_ALIASES",
	// agents
	"**/AGENTS.md", "**/AGENTS.override.md", "**/CLAUDE.md", "**/CLAUDE.local.md", "**/GEMINI.md", "**/.agents", "**/.claude", "**/.codex", "**/.gemini",
	"**/.cursor", "**/.cursorrules", "**/.windsurf", "**/.windsurfrules", "**/.clinerules", "**/.aider.conf.yml", "**/.mcp.json", "**/.vscode/mcp.json",
	// git
	".gitmodules", "**/.gitattributes", ".lfsconfig",
)

// shortName matches a path with a name such as GITHUB~1, which Windows may take for any longer name.
var shortName = regexp.MustCompile(`(^|/)[^/.]{1,6}~\d+(\.[^/.]{1,3})?(/|$)`)

// ProtectedChange is a change that always asks.
type ProtectedChange struct {
	TreeChange
	// Why is empty if the path itself is protected.
	Why string
}

// String describes the change on one line, escaped. The path comes last, so that it cannot pass for the rest.
func (c ProtectedChange) String() string {
	verb := "changed"
	if c.OldMode == "" {
		verb = "added"
	} else if c.Mode == "" {
		verb = "deleted"
	}
	if c.Why != "" {
		verb += " (" + c.Why + ")"
	}
	return verb + " " + shownPath(c.Path)
}

// protects reports whether a change asks, whatever the action is.
func (r *publishing) protects(change TreeChange) (ProtectedChange, bool) {
	because := func(why string) (ProtectedChange, bool) { return ProtectedChange{change, why}, true }
	switch {
	case r.unrestricted:
		return ProtectedChange{}, false
	case change.isOrWas(submoduleMode):
		return because("a submodule")
	case change.Mode == linkMode && mayLeave(change.Path, change.Target):
		return because("a link that may lead out of the repository's files")
	case r.protected.cover(change.Path):
		return because("")
	case change.isOrWas(linkMode) && r.protected.lieBelow(change.Path):
		return because("a link in place of a directory with protected files")
	case len(r.protected) > 0 && strings.Contains(change.Path, "~") && shortName.MatchString(foldPath(change.Path)):
		return because("on Windows, perhaps a protected file's short name")
	}
	for _, link := range change.LinkedFrom {
		if r.protected.cover(link) || r.protected.lieBelow(link) {
			return because("linked from " + shownPath(link))
		}
	}
	return ProtectedChange{}, false
}

// mayLeave reports whether a link's target may be outside the repository, or in .git.
func mayLeave(link, target string) bool {
	if target == "" || target[0] == '/' || strings.ContainsAny(target, `\:`) {
		return true
	}
	depth, descended := strings.Count(link, "/"), false
	for name := range strings.SplitSeq(target, "/") {
		switch {
		case name == "", name == ".":
		case name == ".." && (descended || depth == 0): // The name before it may be a link, so ".." may lead anywhere.
			return true
		case name == "..":
			depth--
		case foldPath(name) == ".git":
			return true
		default:
			descended = true
		}
	}
	return false
}

// protectedPaths matches paths under every name that a checkout on Linux, macOS or Windows takes for the same.
type protectedPaths []protectedGlob

type protectedGlob struct {
	written, folded string
	// needle is a text that every folded match contains. It spares a large change most of the matching.
	needle string
}

func newProtectedPaths(globs ...string) (paths protectedPaths) {
	for _, written := range globs {
		glob := protectedGlob{written: written, folded: foldPath(written)}
		if !strings.ContainsAny(glob.folded, "[{") {
			for part := range strings.FieldsFuncSeq(glob.folded, func(r rune) bool { return strings.ContainsRune("*?/", r) }) {
				if len(part) > len(glob.needle) {
					glob.needle = part
				}
			}
		}
		paths = append(paths, glob)
	}
	return paths
}

// cover reports whether a glob matches a path, or a directory above it.
func (p protectedPaths) cover(path string) bool {
	folded := foldPath(path)
	return slices.ContainsFunc(p, func(glob protectedGlob) bool {
		return strings.Contains(folded, glob.needle) &&
			(workspace.Globs{{Pattern: glob.folded}}.Cover(folded) || workspace.Globs{{Pattern: glob.written}}.Cover(path))
	})
}

// lieBelow reports whether a glob names a path as one of the directories above its matches.
func (p protectedPaths) lieBelow(path string) bool {
	folded := foldPath(path)
	for _, glob := range p {
		for parent := range workspace.PathAndParents(glob.folded) {
			if parent == glob.folded || parent == "." || parent == "**" {
				continue
			}
			// A parent is invalid if it ends inside braces. That counts as a match.
			if !doublestar.ValidatePattern(parent) || doublestar.MatchUnvalidated(parent, folded) {
				return true
			}
		}
	}
	return false
}

// foldPath returns one spelling for all the paths that macOS or Windows takes for the same file. Both ignore letter case.
// macOS also ignores the Unicode form and some invisible characters. Windows reads "\" as "/", and ignores a stream's
// name after ":" and the dots and spaces that end a name.
func foldPath(path string) string {
	path = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, path)
	path = strings.ReplaceAll(strings.ToLower(strings.ToUpper(norm.NFKC.String(path))), "ß", "ss")
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	for i, name := range names {
		name, _, _ = strings.Cut(name, ":")
		if name = strings.TrimRight(name, ". "); name != "" {
			names[i] = name
		}
	}
	return strings.Join(names, "/")
}

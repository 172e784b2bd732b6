package typo

import (
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var (
	braces      = regexp.MustCompile(`\{[^{}]*\}`)
	braceChoice = regexp.MustCompile(`\s*[,|;]\s*`)
	braceSpaces = rewrite("has a space or a wrong separator in its braces, which counts as part of a name", func(entry string) string {
		return braces.ReplaceAllStringFunc(entry, func(choices string) string {
			if !braceChoice.MatchString(choices) {
				return choices
			}
			return "{" + braceChoice.ReplaceAllString(strings.TrimSpace(choices[1:len(choices)-1]), ",") + "}"
		})
	})
	parentheses    = replace("holds alternatives in parentheses, but a glob has them in braces", `[@+]?\((?:\?:)?([^()]*\|[^()]*)\)`, "{$1}")
	squareBrackets = replace("holds alternatives in square brackets, but a glob has them in braces", `\.\[(\w{2,}(?:[,|] ?\w+)+)\]`, ".{$1}")

	// In a path, "/.*" is a glob for names that start with a dot.
	pathRegexpSigns = regexp.MustCompile(`^\^|[\w)}*]\$$|\.\+|^\\\.|\.\*\\\.|\\\..*\.\*|^\.\*/[^*]|^\.\*\w+\.\*$`)
	pathRegexp      = rewrite("is a regular expression, but a glob belongs here", func(entry string) string {
		if !pathRegexpSigns.MatchString(entry) {
			return entry
		}
		glob := strings.TrimPrefix(globOf(entry), "*/")
		if strings.HasPrefix(entry, "^") && !strings.HasPrefix(entry, "^.*") {
			return glob
		}
		return "**/" + glob
	})
	backslashes = replace(windowsPath.cause, `\\+([^\\\[\]{}]|$)`, "/$1")
	rooted      = replace("is not relative to the workspace",
		`^(`+workspace.Root+`|<[\w -]+>|\$\{\w+\}|\$\(pwd\)|\$[A-Z_]*(PWD|WORKSPACE|REPO|ROOT|_DIR))/+(.)`, "$3")
	home         = replace("is in a home directory, but only the workspace can be named", `^(~|\$HOME|\$[{(]HOME[})]|%USERPROFILE%)/+`, "")
	firstRoot    = replace("is absolute, but paths are relative to the workspace", `^/+([^/])`, "$1")
	spacedStars  = replace("has a space beside \"**/\", which counts as part of a name", `^\*\*( +/ *|/ +)`, "**/")
	wideStars    = replace(fullWidth.cause, `＊`, "*")
	dotsForAll   = replace(`holds "...", but a directory already covers all below it`, `/\.\.\.$`, "")
	severalPaths = mistake{holdsSeveral, func(entry string) []string { return severalNames(entry, comma) }}
	foldedPaths  = mistake{isFolded, func(entry string) []string { return severalNames(entry, hyphen) }}

	pathMistakes = slices.Concat([]mistake{invisible, entities, noBreakSpace, outerSpace, comment, escapedStars, wideStars, spacedStars, brackets, foldedPaths, severalPaths, spacedPaths},
		withCommon(otherAgentSyntax, colonStar, dotsForAll, squareBrackets, parentheses, braceSpaces, pathRegexp, backslashes, home, rooted, firstRoot))

	negatedGroup = regexp.MustCompile(`^(.*[/.])!\(([^()|]+)\)(.*)$`)
	// shallowStars matches a glob such as src/**.go.
	shallowStars = regexp.MustCompile(`^([\w./-]+)/\*\*(\.\w+)$`)

	// outsideWorkspace matches the absolute paths of system directories. Any other leading "/" is an anchor, as in
	// .gitignore.
	outsideWorkspace = regexp.MustCompile(`^(//|/(etc|home|root|Users|var|usr|opt|mnt|proc|sys|dev|run|tmp)(/|$)|[A-Za-z]:[\\/])`)
)

// Anchor rewrites a glob of sandbox.hidden whose leading "/" clearly means the top of the workspace as a relative
// glob.
func Anchor(glob string) string {
	if rest, isException := strings.CutPrefix(glob, "!/"); isException {
		return "!" + Anchor("/"+rest)
	}
	if !strings.HasPrefix(glob, "/") || outsideWorkspace.MatchString(glob) || glob == "/" {
		return glob
	}
	if rest, found := strings.CutPrefix(glob+"/", workspace.Root+"/"); found {
		return "./" + rest
	}
	return "." + glob
}

// Hidden checks an entry of sandbox.hidden.
func Hidden(entry string) Finding {
	glob, isException := strings.CutPrefix(entry, "!")
	if Anchor(glob) != glob {
		glob = strings.TrimPrefix(glob, workspace.Root+"/")
		glob = strings.TrimPrefix(glob, "/")
	}
	if isException {
		return findInPath("!", glob)
	}
	return findInPath("", glob)
}

// Place checks an entry of inside or outside. opposite is the name of the other of these two keys.
func Place(entry, opposite string) Finding {
	if rest, found := strings.CutPrefix(entry, "!"); found {
		return negated("put " + quote(rest) + " in " + opposite)
	}
	return findInPlace(entry)
}

// Writable checks an entry of sandbox.writable.
func Writable(entry string) Finding {
	if rest, found := strings.CutPrefix(entry, "!"); found {
		return negated("block write_file there with a gating rule that has inside: [" + quote(rest) + "]")
	}
	if dir, found := strings.CutSuffix(entry, "/*"); found {
		return Finding{Cause: "grants only what the directory already holds", Fix: "write " + quote(dir) + " to let processes create files there", Uncertain: true}
	}
	return findInPlace(entry)
}

// findInPlace checks an entry in which braces are literal characters, unless the entry is a glob.
func findInPlace(entry string) Finding {
	if workspace.IsGlob(entry) {
		return findInPath("", entry)
	}
	return findInPath("", entry, alternatives)
}

// findInPath checks a path or a glob, and puts prefix before each entry that it suggests.
func findInPath(prefix, entry string, more ...mistake) Finding {
	if outsideWorkspace.MatchString(entry) {
		return Finding{Cause: "is absolute, and outside the workspace", Fix: "name a place relative to the workspace, or remove it"}
	}
	if parts := negatedGroup.FindStringSubmatch(entry); parts != nil {
		return Finding{Cause: `holds a shell's "!(...)", which is not understood here`,
			Fix: "write " + quote(parts[1]+"*"+parts[3]) + ", and exempt " + quote(parts[1]+parts[2]+parts[3]) + ` with "!" in hidden, or with outside in a rule`}
	}
	if parts := shallowStars.FindStringSubmatch(entry); parts != nil {
		return Finding{Cause: `matches at one depth only, as "**" is not a whole name`, Fix: "write " + quote(prefix+parts[1]+"/**/*"+parts[2]), Uncertain: true}
	}
	mistakes := slices.Concat(pathMistakes, more)
	cause, meant := correct(entry, mistakes...)
	uncertain := cause == ""
	if uncertain {
		cause, meant = "is read as one name", possibleNames(entry)
		if meant == nil {
			return Finding{}
		}
	}
	mayBeOne := len(meant) > 1 && !slices.ContainsFunc(meant[1:], pathStart.MatchString) && find("./"+entry, mistakes...).Cause == ""
	for i := range meant {
		meant[i] = prefix + meant[i]
	}
	f := finding(cause, meant)
	f.Uncertain = uncertain
	if mayBeOne {
		f.Fix += ", or " + quote(prefix+"./"+entry) + " if it is one name"
	}
	return f
}

package typo

import (
	"regexp"
	"slices"
	"strings"
)

// The name of a directory or a person can contain a comma or " - ". An entry with these therefore counts as several
// entries only if its parts look like separate names.

var (
	comma  = regexp.MustCompile(`\s*[,;|、，\n]\s*`)
	hyphen = regexp.MustCompile(`\s+-\s+`)
	groups = regexp.MustCompile(`\{[^{}]*(\}|$)|\[[^\[\]]*\]|\([^()]*\)`)

	// pathStart matches text that typically starts a path, and rarely appears in the middle of a name.
	pathStart = regexp.MustCompile(`^([` + allQuotes + `!~]|\*[*.]|\.[\w/])`)
	// clearlyPath matches the same as pathStart, and also a directory with a trailing slash.
	clearlyPath = regexp.MustCompile(pathStart.String() + `|\w/$`)
	// identifier matches a name as programmers write them, and not as in "Smith, John" or "01 - Intro".
	identifier = regexp.MustCompile(`^[a-z_.*/]\S*$`)
	// fileName also matches the names with capitals that projects have, such as README.md and Makefile.
	fileName = regexp.MustCompile(identifier.String() + `|^[A-Z_]{4,}(\.\w+)?$|^[A-Z]\w+(file|\.(toml|lock|json|txt|md))$`)
	word     = regexp.MustCompile(`^[^\s\d]\S*$`)
)

// cut splits an entry at the separators outside brackets. A leading "./" marks the entry as a single name.
func cut(entry string, separator *regexp.Regexp) (parts []string) {
	if strings.HasPrefix(entry, "./") && strings.Count(entry, "./") == 1 {
		return []string{entry}
	}
	masked := groups.ReplaceAllStringFunc(entry, func(group string) string { return strings.Repeat("_", len(group)) })
	start := 0
	for _, at := range separator.FindAllStringIndex(masked, -1) {
		parts, start = append(parts, entry[start:at[0]]), at[1]
	}
	return append(parts, entry[start:])
}

func all(parts []string, pattern *regexp.Regexp) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !pattern.MatchString(part) })
}

// severalNames returns the parts of an entry that is very unlikely to be one name, and otherwise the entry itself.
func severalNames(entry string, separator *regexp.Regexp) []string {
	parts := cut(entry, separator)
	if slices.ContainsFunc(parts[1:], pathStart.MatchString) || strings.Contains(entry, "\n") || all(parts, fileName) {
		return parts
	}
	return []string{entry}
}

// possibleNames returns the parts of an entry that may be one name or several, as "Sources, Tests" may.
func possibleNames(entry string) []string {
	for _, separator := range []*regexp.Regexp{hyphen, comma} {
		if parts := cut(entry, separator); len(parts) > 1 && all(parts, word) {
			return parts
		}
	}
	return nil
}

// spacedPaths splits paths that are separated by spaces, as in "*.pem *.key" and "src/ docs/".
var spacedPaths = mistake{holdsSeveral, func(entry string) []string {
	parts := slices.DeleteFunc(strings.Fields(entry), func(part string) bool { return part == "and" || part == "or" })
	if len(parts) > 1 && all(parts, clearlyPath) {
		return parts
	}
	return []string{entry}
}}

// Subject checks the name of an approver.
func Subject(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only those who may approve")
	}
	severalSubjects := mistake{holdsSeveral, func(entry string) []string {
		if parts := cut(entry, comma); all(parts, identifier) && !strings.Contains(entry, "=") && !isProviderID(entry) {
			return parts
		}
		return []string{entry}
	}}
	return find(entry, withCommon(brackets, foldedPaths, severalSubjects, mailAddress, spacedAddresses)...)
}

var (
	mailAddress     = replace("is written as in a mail program", `^mailto:(.+)|^[^<>]*<([^<>]+@[^<>]+)>$`, "$1$2")
	spacedAddresses = replace(holdsSeveral, `(@\S+) +(\S+@)`, "$1, $2")
)

// Group checks the name of a group of approvers. Names such as "sre - prod" exist, so they draw only a warning.
func Group(entry string) Finding {
	f := Subject(entry)
	f.Uncertain = f.Cause == isFolded
	return f
}

// isProviderID reports whether a name may be of the form auth0|5f7c, which some identity providers give.
func isProviderID(name string) bool {
	return strings.Contains(name, "|") && !strings.ContainsAny(name, ", ")
}

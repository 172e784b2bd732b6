package slip

import (
	"regexp"
	"slices"
	"strings"
)

// The name of a directory or a person can hold a comma or " - ". So such an entry is taken for several
// only by the look of its parts.

var (
	comma  = regexp.MustCompile(`\s*[,;|\n]\s*`)
	hyphen = regexp.MustCompile(`\s+-\s+`)
	groups = regexp.MustCompile(`\{[^{}]*\}|\[[^\[\]]*\]|\([^()]*\)`)

	// pathStart matches what starts a path, and hardly continues a name.
	pathStart = regexp.MustCompile(`^([` + allQuotes + `!~]|\*[*.]|\.[\w/])`)
	// wholePath matches a glob or a dot file, which hardly start a longer name.
	wholePath = regexp.MustCompile(`\*|^\.\w+$`)
	// identifier matches a name as programmers write them, and not as in "Smith, John" or "01 - Intro".
	identifier = regexp.MustCompile(`^[a-z_.*/]\S*$`)
	word       = regexp.MustCompile(`^[^\s\d]\S*$`)
)

// cut splits an entry at the separators that are in no brackets. A leading "./" marks it as one name.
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

// surely returns the parts of an entry if it cannot well be one name, and else the entry.
func surely(entry string, separator *regexp.Regexp) []string {
	parts := cut(entry, separator)
	bare := slices.ContainsFunc(parts, func(part string) bool { return !strings.ContainsAny(part, "./@:") })
	mayBeName := separator == comma && strings.Contains(entry, ",") && bare && !wholePath.MatchString(parts[0])
	if slices.ContainsFunc(parts[1:], pathStart.MatchString) || strings.Contains(entry, "\n") || all(parts, identifier) && !mayBeName {
		return parts
	}
	return []string{entry}
}

// perhaps returns the parts of an entry that may be one name or several, and else the entry.
func perhaps(entry string) []string {
	if parts := cut(entry, hyphen); len(parts) > 1 && all(parts, word) {
		return parts
	}
	if parts := cut(entry, comma); all(parts, identifier) {
		return parts
	}
	return []string{entry}
}

// spacedPaths are several as a shell would take them, as in "*.pem *.key".
var spacedPaths = slip{holdsSeveral, func(entry string) []string {
	if parts := strings.Fields(entry); len(parts) > 1 && all(parts, pathStart) {
		return parts
	}
	return []string{entry}
}}

// Subject checks the name of an approver.
func Subject(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only those who may approve")
	}
	severalSubjects := slip{holdsSeveral, func(entry string) []string {
		if parts := cut(entry, comma); all(parts, identifier) && !strings.Contains(entry, "=") && !isProviderID(entry) {
			return parts
		}
		return []string{entry}
	}}
	return find(entry, typing(brackets, foldedPaths, severalSubjects)...)
}

// isProviderID reports whether a name may be of the form auth0|5f7c, which some identity providers give.
func isProviderID(name string) bool {
	return strings.Contains(name, "|") && !strings.ContainsAny(name, ", ")
}

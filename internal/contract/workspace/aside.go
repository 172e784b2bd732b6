package workspace

import (
	"regexp"
	"strings"
)

// AsideSuffix is added to the name of a file that a process created where the policy does not allow it. The toolbox sets
// such a file aside by renaming it.
const AsideSuffix = ".unapproved"

// asideName matches a path that contains one of the AsideNames, with or without a number after it.
var asideName = regexp.MustCompile(`(\.unapproved|(^|/)unapproved(-[^/]*)?~)\d*(/|$)`)

// AsideNames returns the names to try for a file that is set aside, the best first. There are several, because a glob such
// as .env* also matches the name with a suffix.
func AsideNames(base string) []string {
	return []string{base + AsideSuffix, "unapproved-" + base + "~", "unapproved~"}
}

// IsSetAside reports whether a clean path, or a directory above it, has the name of a file that was set aside.
func IsSetAside(name string) bool {
	return strings.Contains(name, "unapproved") && asideName.MatchString(name)
}

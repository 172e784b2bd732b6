package workspace

import "regexp"

// AsideSuffix is added to the name of a file that a process made, and may not leave in place.
const AsideSuffix = ".unapproved"

// asideName matches a path with one of AsideNames in it, which may be followed by a number.
var asideName = regexp.MustCompile(`(\.unapproved|(^|/)unapproved(-[^/]*)?~)\d*(/|$)`)

// AsideNames returns the names for a file that is set aside, the best first. There are several, as a glob
// such as .env* matches the name with a suffix too.
func AsideNames(base string) []string {
	return []string{base + AsideSuffix, "unapproved-" + base + "~", "unapproved~"}
}

// IsSetAside reports whether a clean path, or a directory above it, has the name of a file that was set aside.
func IsSetAside(name string) bool { return asideName.MatchString(name) }

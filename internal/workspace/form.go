package workspace

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// InEitherForm adds the composed and the decomposed spelling of each glob, as a name on disk may have
// either and look the same. A glob with a character class is left alone, as that would fall apart.
func (globs Globs) InEitherForm() Globs {
	all := slices.Clone(globs)
	for _, glob := range globs {
		for _, form := range []norm.Form{norm.NFC, norm.NFD} {
			if form.IsNormalString(glob.Pattern) || strings.Contains(glob.Pattern, "[") {
				continue
			}
			other := Glob{Pattern: form.String(glob.Pattern)}
			for _, exception := range glob.Except {
				other.Except = append(other.Except, form.String(exception))
			}
			all = append(all, other)
		}
	}
	return all
}

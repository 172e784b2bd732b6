package files

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// LookAlike returns a path that exists and could be taken for name, if name does not exist. Else it returns "".
func (w *Workspace) LookAlike(name string) string {
	if _, err := nofollow.InParent(w.root, name, (*os.Root).Lstat); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	at := "."
	for component := range strings.SplitSeq(name, "/") {
		found, exists := nofollow.FindEntry(w.root, at, component, appearance)
		if !exists {
			return ""
		}
		at = path.Join(at, found)
	}
	return at
}

// appearance is the same for names that differ in letter case, in the kind of a space, dash or quote, or in what is invisible.
func appearance(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.Is(unicode.Dash, r):
			return '-'
		case unicode.Is(unicode.Quotation_Mark, r):
			return '\''
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name)))
}

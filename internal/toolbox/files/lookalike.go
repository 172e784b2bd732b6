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

// LookAlike returns an existing path that could be mistaken for name. It returns "" if name exists, or if there is no such path.
func (w *Workspace) LookAlike(name string) string {
	if _, err := nofollow.InParent(w.root, name, (*os.Root).Lstat); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	at := "."
	for component := range strings.SplitSeq(name, "/") {
		found, exists := nofollow.FindEntry(w.root, at, component, lookAlikeKey)
		if !exists {
			return ""
		}
		at = path.Join(at, found)
	}
	return at
}

// lookAlikeKey is equal for names that differ only in letter case, in the kind of a space, dash or quote, or in invisible characters.
func lookAlikeKey(name string) string {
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

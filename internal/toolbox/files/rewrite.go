package files

import (
	"errors"
	"strings"
	"unicode/utf8"
)

var errLosesCharacters = errors.New("is not UTF-8, so a rewrite would lose the characters that read_file shows as \uFFFD. " +
	"Use edit_file on its ASCII parts, or first convert it with " + convertAdvice + ". To discard all of its text, set verbatim and write no \uFFFD")

// Rewrite replaces the text of a file, and keeps the file's line endings and byte order mark.
type Rewrite struct {
	Text string
	// Verbatim writes Text as it is.
	Verbatim bool
	// HideContent is set if the caller may not read the file. The result then reveals nothing of the old content.
	HideContent bool
}

// apply returns the content that replaces present, and a remark for the model if that content is not just Text.
func (r Rewrite) apply(present []byte) (content, remark string, err error) {
	before := decode(present)
	if r.Text == "" || checkText(before) != nil {
		return r.Text, "", nil //nolint:nilerr // a binary file has no endings or mark to keep
	}
	// The caller has not seen such a file's characters, and may have dropped or guessed them.
	if !r.HideContent && !isUTF8(before, len(present) > maxEditBytes) && (!r.Verbatim || strings.ContainsRune(r.Text, utf8.RuneError)) {
		return "", "", errLosesCharacters
	}
	if r.Verbatim {
		return r.Text, "", nil
	}
	m, text := bomOf(present), r.Text
	var kept []string
	if m != (bom{}) {
		text = strings.TrimPrefix(text, byteOrderMark)
	}
	if !strings.HasPrefix(r.Text, m.bytes) {
		kept = append(kept, "encoding ("+m.String()+")")
	}
	if ended := withEndingsOf(before, text); ended != text {
		text, kept = ended, append(kept, "line endings ("+lineEndings(before)+")")
	}
	if len(kept) > 0 && !r.HideContent {
		remark = " The file keeps its " + strings.Join(kept, " and its ") + "; to change that, set verbatim."
	}
	return m.encode(text), remark, nil
}

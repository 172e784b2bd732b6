package conversation

import (
	"encoding/json"
	"regexp"
	"sort"
	"strings"
)

// escapes matches a run of JSON's escapes, which keeps the halves of a surrogate pair together.
var escapes = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4}|\\["\\/bfnrt])+`)

// unescaped is a text whose JSON escapes have been replaced by what they stand for.
type unescaped struct {
	text   string
	shifts []shift
}

// shift says that from the offset from, each byte is ahead bytes further on in the original text.
type shift struct{ from, ahead int }

func unescape(original string) (u unescaped) {
	var plain strings.Builder
	done := 0
	for _, at := range escapes.FindAllStringIndex(original, -1) {
		var decoded string
		_ = json.Unmarshal([]byte(`"`+original[at[0]:at[1]]+`"`), &decoded) // The pattern matches only valid escapes.
		plain.WriteString(original[done:at[0]] + decoded)
		done = at[1]
		u.shifts = append(u.shifts, shift{from: plain.Len(), ahead: done - plain.Len()})
	}
	u.text = plain.String() + original[done:]
	return u
}

// origin converts an offset in the unescaped text to the approximate offset in the original.
func (u unescaped) origin(offset int) int {
	if next := sort.Search(len(u.shifts), func(i int) bool { return u.shifts[i].from > offset }); next > 0 {
		return offset + u.shifts[next-1].ahead
	}
	return offset
}

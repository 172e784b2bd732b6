package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo keeps the comparison cheap on hostile input; no valid word is nearly as long.
const longestTypo = 128

// Suggest returns advice for an invalid word: the valid word that is most like it, or else all valid words.
func Suggest[S ~string](word S, valid []S) string {
	if nearest, near := Nearest(word, valid); near {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	all := make([]string, len(valid))
	for i, v := range valid {
		all[i] = string(v)
	}
	return "use one of " + strings.Join(all, ", ")
}

// Nearest returns the valid word that a word is most likely a misspelling of, if there is one.
func Nearest[S ~string](word S, valid []S) (nearest S, near bool) {
	typed := strings.ToLower(string(word[:min(len(word), longestTypo)]))
	distance := max(2, len(typed)/3) + 1
	for _, v := range valid {
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(string(v))); d < distance {
			nearest, near, distance = v, true, d
		}
	}
	return nearest, near
}

package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo keeps the comparison cheap on hostile input; no valid word is nearly as long.
const longestTypo = 128

// Suggest helps with a word that is not among the valid ones: it names the nearest if one is near,
// and lists them all otherwise.
func Suggest[S ~string](word S, valid []S) string {
	typed := strings.ToLower(string(word[:min(len(word), longestTypo)]))
	nearest, distance := "", max(2, len(typed)/3)+1
	all := make([]string, len(valid))
	for i, v := range valid {
		all[i] = string(v)
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(all[i])); d < distance {
			nearest, distance = all[i], d
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(all, ", ")
}

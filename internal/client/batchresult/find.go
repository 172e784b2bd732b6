package batchresult

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Find returns the item that a user means by a name or an index. "name=" or "index=" before the word says which it is.
func Find(results []Result, word string) (Result, error) {
	name, onlyName := strings.CutPrefix(word, "name=")
	index, onlyIndex := strings.CutPrefix(word, "index=")
	named := slices.IndexFunc(results, func(r Result) bool { return !onlyIndex && name != "" && r.Name == name })
	numbered := slices.IndexFunc(results, func(r Result) bool { return !onlyName && strconv.Itoa(int(r.Index)) == index })
	switch {
	case named >= 0 && numbered >= 0 && named != numbered:
		return Result{}, fmt.Errorf("%s is the name of one item and the index of another; write name=%[1]s or index=%[1]s", word)
	case named < 0 && numbered < 0:
		return Result{}, fmt.Errorf("none of the batch's %d items has the name or the index %.100q; batch results lists them", len(results), word)
	}
	return results[max(named, numbered)], nil
}

package batchresult

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Correction is what a corrected file makes of the items that were chosen for a rerun.
type Correction struct {
	// Chosen has the items that are still in the file, with their new values.
	Chosen []Result
	// Changed and Removed have the items as they were.
	Changed, Removed []Result
}

// Correct finds each chosen item of before in after. An item is known by its name, or with no name by all its values.
// One that is not found was replaced by a new item in its position, if the file has kept its length and its order.
// Correct fails rather than guess.
func Correct(before, after []v1alpha1.BatchItem, chosen []Result) (Correction, error) {
	was, is := positions(before), positions(after)
	inPlace := len(before) == len(after)
	for id, at := range is {
		if old, known := was[id]; known && old != at {
			inPlace = inPlace && identity(before[at]) == id
		}
	}
	isNew := func(item v1alpha1.BatchItem) bool {
		_, known := was[identity(item)]
		return !known
	}
	anyNew := slices.ContainsFunc(after, isNew)
	var c Correction
	for _, result := range chosen {
		at, found := is[identity(result.Item)]
		switch {
		case found:
		case inPlace && isNew(after[result.Index]):
			at = int(result.Index)
		case !anyNew:
			c.Removed = append(c.Removed, result)
			continue
		default:
			return Correction{}, fmt.Errorf("item %d is no longer there as it was, and as items were also added, removed or moved, none can be taken for it", result.Index)
		}
		if !maps.Equal(result.Item, after[at]) {
			c.Changed = append(c.Changed, result)
		}
		result.Item = after[at]
		c.Chosen = append(c.Chosen, result)
	}
	return c, nil
}

func positions(items []v1alpha1.BatchItem) map[string]int {
	at := make(map[string]int, len(items))
	for i, item := range items {
		at[identity(item)] = i
	}
	return at
}

func identity(item v1alpha1.BatchItem) string {
	if name := item["name"]; name != "" {
		return "name=" + name
	}
	encoded, _ := json.Marshal(item) // A map of strings always encodes.
	return string(encoded)
}

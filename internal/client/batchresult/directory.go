package batchresult

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var (
	// portable names mean the same on every file system, but for their case.
	portable = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_-])?$`)
	// Windows has devices of these names in every directory, and git takes one that holds a HEAD for a repository.
	reserved = regexp.MustCompile(`(?i)^((con|prn|aux|nul|com\d|lpt\d)(\.|$)|(head|objects|refs)$)`)
	nonWord  = regexp.MustCompile(`[^\pL\pN]+`)
)

// directories returns a different one for each item, also where case is ignored. A name that cannot
// serve as it is gets the item's index after an "@", which no other holds.
func directories(items []v1alpha1.BatchItem) []string {
	uses := map[string]int{}
	for _, item := range items {
		uses[strings.ToLower(item["name"])]++
	}
	names := make([]string, len(items))
	for i, item := range items {
		name := item["name"]
		if !portable.MatchString(name) || reserved.MatchString(name) || uses[strings.ToLower(name)] > 1 {
			name = fmt.Sprintf("%.50s@%d", cmp.Or(strings.Trim(nonWord.ReplaceAllString(name, "-"), "-"), "item"), i)
		}
		names[i] = name
	}
	return names
}

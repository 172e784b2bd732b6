package batchresult

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var (
	// portable matches the names that are valid on every file system.
	portable = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_-])?$`)
	// reserved matches Windows device names, and the names that would make git take the parent for a repository.
	reserved = regexp.MustCompile(`(?i)^((con|prn|aux|nul|com\d|lpt\d)(\.|$)|(head|objects|refs)$)`)
	nonWord  = regexp.MustCompile(`[^\pL\pN]+`)
)

// directories returns a directory name for each item, unique even if case is ignored. If an item's name cannot be used
// as it is, it is cleaned and gets the suffix "@INDEX". No other name contains "@".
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

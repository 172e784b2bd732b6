package text

import (
	"fmt"
	"strings"
)

// List names the first items, up to a limit, and counts the rest: "a, b, and 3 more".
func List[T any](items []T, limit int, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), limit)] {
		names = append(names, name(item))
	}
	if more := len(items) - limit; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

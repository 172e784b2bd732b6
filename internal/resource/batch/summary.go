package batch

import (
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxSummary, maxSummaryValue = 200, 80

// Summary describes an item on one line: by its name, or else by the values that the template uses. It leaves out
// the other values, as those who can read a run may not be meant to see them.
func (t *Template) Summary(item v1alpha1.BatchItem) string {
	if name := item[nameKey]; name != "" {
		return text.Line(name, maxSummary)
	}
	var values []string
	for _, key := range t.keys() {
		if t.named == nil || item[key] != "" {
			values = append(values, key+"="+text.Cut(item[key], maxSummaryValue))
		}
	}
	return text.Line(strings.Join(values, ", "), maxSummary)
}

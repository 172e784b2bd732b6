package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"gatehouse.dev/gatehouse/internal/text"
)

// Table aligns rows of cells, each of which is escaped to one line. The last column is cut at MaxField, and the others at MaxCell.
func Table(rows [][]string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			limit := MaxCell
			if i == len(row)-1 {
				limit = MaxField
			}
			cells[i] = cmp.Or(text.Cut(text.Name(cell), limit), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A Builder does not fail.
	}
	_ = table.Flush()
	return b.String()
}

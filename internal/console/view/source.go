package view

import (
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/policy/shell"
)

// The most that Diff shows.
const (
	maxDiffLines = 5000
	maxDiffBytes = 512 << 10
)

var roleClasses = map[shell.Role]string{
	shell.RoleSyntax:    "sh-syntax",
	shell.RoleProgram:   "sh-program",
	shell.RoleQuoted:    "sh-quoted",
	shell.RoleExpansion: "sh-expansion",
	shell.RoleComment:   "sh-comment",
}

var kindClasses = map[approvalview.Kind]string{
	approvalview.Important:  "diff-file",
	approvalview.DiffHeader: "diff-header",
	approvalview.HunkHeader: "diff-hunk",
	approvalview.Added:      "diff-added",
	approvalview.Removed:    "diff-removed",
	approvalview.Caution:    "diff-note",
}

// splitLines sorts spans into lines. Each line keeps its line break.
func splitLines(spans []shell.Span) (lines [][]shell.Span) {
	ended := true
	for _, span := range spans {
		for piece := range strings.Lines(span.Text) {
			if ended {
				lines = append(lines, nil)
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], shell.Span{Text: piece, Role: span.Role})
			ended = strings.HasSuffix(piece, "\n")
		}
	}
	return lines
}

// cutDiff returns the whole lines of a patch that fit the limits, and a sentence about the rest if there is any.
func cutDiff(patch string) (shown, note string) {
	size, count := 0, 0
	for line := range strings.Lines(patch) {
		if count == maxDiffLines || size+len(line) > maxDiffBytes {
			total := count + strings.Count(strings.TrimSuffix(patch[size:], "\n"), "\n") + 1
			return patch[:size], fmt.Sprintf("This diff is too large to show in full. Lines shown: %s of %s.", Number(count), Number(total))
		}
		size, count = size+len(line), count+1
	}
	return patch, ""
}

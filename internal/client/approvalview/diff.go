package approvalview

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

var (
	hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@$`)
	cutNote    = regexp.MustCompile(`\[cut\b[^\n]*\n?$`)
)

// diff adds a unified diff, and reports whether it is whole. It counts the lines of each hunk, as a
// line of the file may look like a header, and so that any doubt shows the arguments as well.
func (s *sheet) diff(unified string) (whole bool) {
	var hunks, before, after int
	whole = !cutNote.MatchString(unified)
	for line := range strings.SplitSeq(strings.TrimSuffix(unified, "\n"), "\n") {
		style := terminal.Plain
		switch header := hunkHeader.FindStringSubmatch(line); {
		case header != nil:
			whole = whole && before == 0 && after == 0
			style, hunks, before, after = terminal.Cyan, hunks+1, lineCount(header[1]), lineCount(header[2])
		case hunks == 0 && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			style = terminal.Faint
		case hunks == 0 && strings.HasPrefix(line, "["):
			// A remark before the diff is about the present file. One after it says what is missing.
			style = terminal.Yellow
		case strings.HasPrefix(line, "-"):
			style, before = terminal.Red, before-1
		case strings.HasPrefix(line, "+"):
			style, after = terminal.Green, after-1
		case strings.HasPrefix(line, " "):
			before, after = before-1, after-1
		case line == `\ No newline at end of file`:
			style = terminal.Faint
		default:
			style, whole = terminal.Yellow, false
		}
		s.quote(style, line)
	}
	return whole && hunks > 0 && before == 0 && after == 0
}

func lineCount(digits string) int {
	n, _ := strconv.Atoi(cmp.Or(digits, "1")) // Out of range, it is the largest int, which no hunk reaches.
	return n
}

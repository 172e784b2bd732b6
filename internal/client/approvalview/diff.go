package approvalview

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@( |$)`)
	cutNote    = regexp.MustCompile(`\[cut\b[^\n]*\n?$`)
)

// parseDiff classifies the lines of a unified diff, and reports whether the diff is complete. It counts the lines of
// each hunk, because a line of the file may look like a header. When in doubt it reports an incomplete diff, so that the
// view shows the arguments as well.
func parseDiff(unified string) (lines []Block, complete bool) {
	var hunks, before, after int
	complete = !cutNote.MatchString(unified)
	for line := range strings.SplitSeq(strings.TrimSuffix(unified, "\n"), "\n") {
		kind := Normal
		switch header := hunkHeader.FindStringSubmatch(line); {
		case header != nil:
			complete = complete && before == 0 && after == 0
			kind, hunks, before, after = HunkHeader, hunks+1, lineCount(header[1]), lineCount(header[2])
		case hunks == 0 && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			kind = DiffHeader
		case hunks == 0 && strings.HasPrefix(line, "["):
			// A note before the diff describes the existing file. A note after it says that something was cut.
			kind = Caution
		case strings.HasPrefix(line, "-"):
			kind, before = Removed, before-1
		case strings.HasPrefix(line, "+"):
			kind, after = Added, after-1
		case strings.HasPrefix(line, " "):
			before, after = before-1, after-1
		case line == `\ No newline at end of file`:
			kind = DiffHeader
		default:
			kind, complete = Caution, false
		}
		lines = append(lines, Block{Text: line, Kind: kind})
	}
	return lines, complete && hunks > 0 && before == 0 && after == 0
}

func lineCount(digits string) int {
	n, _ := strconv.Atoi(cmp.Or(digits, "1")) // On overflow Atoi returns the largest int, so the diff counts as incomplete.
	return n
}

// DiffLines classifies the lines of a unified diff of any number of files. A line that starts a file of git's is
// Important. It counts the lines of each hunk, because within one "--- " is a removed line and no header.
func DiffLines(diff string) (lines []Block) {
	var before, after int
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		kind, inHunk := DiffHeader, before > 0 || after > 0
		switch header := hunkHeader.FindStringSubmatch(line); {
		case header != nil:
			kind, before, after = HunkHeader, lineCount(header[1]), lineCount(header[2])
		case strings.HasPrefix(line, "diff --git "):
			kind, before, after = Important, 0, 0
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")), strings.HasPrefix(line, `\`):
		case strings.HasPrefix(line, "-"):
			kind, before = Removed, before-1
		case strings.HasPrefix(line, "+"):
			kind, after = Added, after-1
		case inHunk && (line == "" || line[0] == ' '):
			kind, before, after = Normal, before-1, after-1
		case inHunk, strings.HasPrefix(line, "["), strings.Contains(line, " 120000"), strings.HasPrefix(line, "new mode "), strings.HasPrefix(line, "Binary files "):
			kind = Caution
		}
		lines = append(lines, Block{Text: line, Kind: kind})
	}
	return lines
}

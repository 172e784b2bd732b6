package dispatch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxDiff is below what the gateway keeps of a preview, so that the gateway cuts nothing more.
	maxDiff = 120 << 10
	// minFileDiff is how much of a file is shown at least, if it is shown at all.
	minFileDiff = 4 << 10

	fileHeader = "diff --git "
)

// fileDiff is the part of a diff that is about one file, or about both names of a renamed file.
type fileDiff struct {
	paths []string
	text  string
}

// previewDiff returns a publication's diff, escaped, with the protected files first. If a part is missing, the first line
// says so.
func previewDiff(p policy.Publication, protected []policy.ProtectedChange) string {
	isProtected := map[string]bool{}
	for _, change := range protected {
		isProtected[change.Path] = true
	}
	var shown strings.Builder
	var first, rest []fileDiff
	for _, file := range splitDiff(p.Diff) {
		switch {
		case !strings.HasPrefix(file.text, fileHeader): // Git's --stat comes before the files.
			shown.WriteString(strings.TrimSuffix(text.Cut(file.text, minFileDiff), "\n") + "\n")
		case slices.ContainsFunc(file.paths, func(path string) bool { return isProtected[path] }):
			first = append(first, file)
		default:
			rest = append(rest, file)
		}
	}
	whole := map[string]bool{}
	writeDiffs(&shown, first, whole)
	writeDiffs(&shown, rest, whole)

	missing, missingProtected := 0, 0
	for _, change := range p.Changes {
		if !whole[change.Path] {
			missing++
			if isProtected[change.Path] {
				missingProtected++
			}
		}
	}
	if missing == 0 {
		return shown.String()
	}
	return fmt.Sprintf("[cut: of %d files, %d are shown in part or not at all, and %d of those are protected. Protected files come first. "+
		"`kubectl gatehouse cp RUN --patch` prints the whole change.]\n%s",
		len(p.Changes), missing, missingProtected, shown.String())
}

// writeDiffs adds files while there is room, and notes in whole those that were not cut. If they do not all fit, each
// gets a share, so that one large file cannot hide the others.
func writeDiffs(shown *strings.Builder, files []fileDiff, whole map[string]bool) {
	var sizes []int
	for _, file := range files {
		sizes = append(sizes, len(file.text))
	}
	slices.Sort(sizes)
	share, room := maxDiff, maxDiff-shown.Len()
	for i, size := range sizes {
		if size*(len(sizes)-i) > room {
			share = max(room/(len(sizes)-i)-len("\n[cut: 1000000000 more bytes]\n"), minFileDiff)
			break
		}
		room -= size
	}
	cut := map[string]bool{} // A file that becomes a link has two parts.
	for _, file := range files {
		part := file.text
		if len(part) > share {
			part = text.Cut(part, share) + "\n"
		}
		fits := shown.Len()+len(part) <= maxDiff
		if fits {
			shown.WriteString(part)
		}
		for _, path := range file.paths {
			cut[path] = cut[path] || !fits || part != file.text
			whole[path] = !cut[path]
		}
	}
}

// splitDiff splits and escapes git's diff. No line of a file can pass for a header, as git puts a sign before each.
func splitDiff(diff string) (files []fileDiff) {
	for diff != "" {
		end := len(diff)
		if next := strings.Index(diff, "\n"+fileHeader); next >= 0 {
			end = next + 1
		}
		// Escaping only lengthens a text, and more than maxDiff is never shown.
		files = append(files, fileDiff{paths: pathsOf(diff[:end]), text: text.Escape(text.Cut(diff[:end], 2*maxDiff))})
		diff = diff[end:]
	}
	return files
}

// pathsOf reads the paths from the headers of one file's diff.
func pathsOf(part string) (paths []string) {
	headers, _, _ := strings.Cut(part, "\n@@ ")
	var names string
	for line := range strings.SplitSeq(headers, "\n") {
		if rest, found := strings.CutPrefix(line, fileHeader); found {
			names = rest
		}
		for _, prefix := range []string{"rename from ", "rename to "} {
			if name, found := strings.CutPrefix(line, prefix); found {
				paths = append(paths, unquotePath(name))
			}
		}
	}
	if paths != nil {
		return paths
	}
	// The header is "a/PATH b/PATH", and a path may hold spaces.
	return []string{strings.TrimPrefix(unquotePath(names[:len(names)/2]), "a/")}
}

func unquotePath(name string) string {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return unquoted
	}
	return name
}

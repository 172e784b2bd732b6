package rundetail

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const fileHeader = "diff --git "

// patchFile is one file's part of a patch that git wrote.
type patchFile struct {
	// index counts the patch's files from 1.
	index          int
	name           string
	added, removed int
	// notes say what happened to the file beside its lines, such as "new" or "binary".
	notes []string
	// hunks holds whole lines. It is cut if they passed the limit.
	hunks []byte
	cut   bool
}

// splitPatch calls visit for each file of a patch. limit gives the most bytes to keep of the hunks of the file with an index.
// git starts each line of content with a sign or a space, so no content can pass for a header.
func splitPatch(patch io.Reader, limit func(index int) int, visit func(patchFile)) error {
	var file patchFile
	var room int
	var inHunks bool
	flush := func() {
		if file.index > 0 {
			visit(file)
		}
	}
	for lines := bufio.NewReaderSize(patch, 64<<10); ; {
		line, complete, err := nextLine(lines)
		switch {
		case errors.Is(err, io.EOF):
			flush()
			return nil
		case err != nil:
			return fmt.Errorf("reading the patch: %w", err)
		case strings.HasPrefix(line, fileHeader):
			flush()
			file, inHunks = patchFile{index: file.index + 1, name: nameInHeader(line[len(fileHeader):])}, false
			room = limit(file.index)
		case inHunks || strings.HasPrefix(line, "@@ "):
			inHunks = true
			file.addLine(line, complete && len(file.hunks)+len(line) < room)
		default:
			file.addHeader(line)
		}
	}
}

// nextLine returns only the start of a line that is longer than the reader's buffer.
func nextLine(lines *bufio.Reader) (line string, complete bool, err error) {
	start, err := lines.ReadSlice('\n')
	line, complete = strings.TrimSuffix(string(start), "\n"), true
	for errors.Is(err, bufio.ErrBufferFull) {
		complete = false
		_, err = lines.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) && line != "" {
		err = nil
	}
	return line, complete, err
}

func (f *patchFile) addLine(line string, fits bool) {
	if strings.HasPrefix(line, "+") {
		f.added++
	} else if strings.HasPrefix(line, "-") {
		f.removed++
	}
	f.cut = f.cut || !fits
	if !f.cut {
		f.hunks = append(append(f.hunks, line...), '\n')
	}
}

var modeNotes = map[string]string{"100755": "executable", "120000": "symbolic link", "160000": "submodule"}

func (f *patchFile) addHeader(line string) {
	note := func(text string) {
		if text != "" {
			f.notes = append(f.notes, text)
		}
	}
	mode := modeNotes[line[strings.LastIndexByte(line, ' ')+1:]]
	switch {
	case strings.HasPrefix(line, "new file mode "):
		note("new")
		note(mode)
	case strings.HasPrefix(line, "deleted file mode "):
		note("deleted")
	case strings.HasPrefix(line, "new mode "):
		note("now " + cmp.Or(mode, "not executable"))
	case strings.HasPrefix(line, "index "):
		note(mode)
	case strings.HasPrefix(line, "rename from "):
		note("renamed from " + unquote(strings.TrimPrefix(line, "rename from ")))
	case strings.HasPrefix(line, "rename to "):
		f.name = unquote(strings.TrimPrefix(line, "rename to "))
	case line == "GIT binary patch", strings.HasPrefix(line, "Binary files "):
		note("binary")
	}
}

// nameInHeader reads "a/NAME b/NAME". Both halves are equally long, except for a rename, whose later lines give the name.
func nameInHeader(names string) string {
	return strings.TrimPrefix(unquote(names[min(len(names)/2+1, len(names)):]), "b/")
}

// unquote undoes git's quoting of a name with unusual characters.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

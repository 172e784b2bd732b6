package archive

import (
	"archive/tar"
	"errors"
	"io"
	"regexp"
	"strings"
)

// ErrNoPatch is the error for an archive that holds no patch.
var ErrNoPatch = errors.New("the archive holds no patch")

var unmergedName = regexp.MustCompile(`^` + regexp.QuoteMeta(UnmergedDir) + `/[\w-]+\.patch$`)

// part is an output, or one of the run's patches, which an output may share a name with.
type part struct {
	*tar.Header
	isPatch bool
}

func patchPart(name string) part {
	return part{Header: &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644}, isPatch: true}
}

// Patch writes the patch of an archive to w.
func Patch(packed io.Reader, w io.Writer) error {
	missing := ErrNoPatch
	err := Visitor{Patch: func(content io.Reader) (err error) {
		missing = nil
		_, err = io.Copy(w, content)
		return err
	}}.Walk(packed)
	if err != nil {
		return err
	}
	return missing
}

// besidePatches names the outputs in a directory that also holds patches. Those keep their names, or a
// model could have a file of its own applied in their place. Case is ignored, as some file systems ignore it.
// displaced has the new name of each output that had to yield, by the name that it lost.
func besidePatches(all []part) (place func(part) string, displaced map[string]string) {
	taken := map[string]bool{}
	for _, p := range all {
		if !p.isPatch {
			taken[strings.ToUpper(p.top())] = true
		}
	}
	for _, p := range all {
		for name := p.top(); p.isPatch && taken[strings.ToUpper(name)]; {
			if displaced == nil {
				displaced = map[string]string{}
			}
			name += ".output"
			displaced[p.top()] = name
		}
	}
	return func(p part) string {
		for lost, given := range displaced {
			if !p.isPatch && strings.EqualFold(p.top(), lost) {
				return p.top() + strings.TrimPrefix(given, lost) + strings.TrimPrefix(p.Name, p.top())
			}
		}
		return p.Name
	}, displaced
}

func (p part) top() string {
	top, _, _ := strings.Cut(p.Name, "/")
	return top
}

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

// member is a file in an archive: an output, or one of the run's patches. An output may have the same name as a patch.
type member struct {
	*tar.Header
	isPatch bool
}

func patchMember(name string) member {
	return member{Header: &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644}, isPatch: true}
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

// renameClashingOutputs chooses the names under which outputs and patches are unpacked into one directory. The patches keep
// their names, or a user could apply a file that the model wrote in place of the patch. Names are compared without case, as
// on some file systems. displaced maps each clashing name to the output's new name.
func renameClashingOutputs(all []member) (place func(member) string, displaced map[string]string) {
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
	return func(p member) string {
		for lost, given := range displaced {
			if !p.isPatch && strings.EqualFold(p.top(), lost) {
				return p.top() + strings.TrimPrefix(given, lost) + strings.TrimPrefix(p.Name, p.top())
			}
		}
		return p.Name
	}, displaced
}

func (p member) top() string {
	top, _, _ := strings.Cut(p.Name, "/")
	return top
}

package rundetail

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/archive"
)

// errCopied ends the walk through an archive at the file that was asked for.
var errCopied = errors.New("the file was copied")

func download(r *web.Request, run *v1alpha1.AgentRun, what string) (web.Response, error) {
	name := r.URL.Query().Get("path") // A file's name may start or end with a space.
	switch what {
	case "journal":
		return web.File{Name: run.Name + "-" + archive.JournalName, Write: func(w io.Writer) error { return writeJournal(r, run, w) }}, nil
	case "output":
		return downloadOutput(r, run)
	case "archive":
		return fromArchive(r, run, run.Name+".tar.gz", func(packed io.Reader, w io.Writer) error {
			_, err := io.Copy(w, packed)
			return err
		})
	case "patch":
		return fromArchive(r, run, run.Name+".patch", func(packed io.Reader, w io.Writer) error {
			err := archive.Patch(packed, w)
			if errors.Is(err, archive.ErrNoPatch) {
				return web.NotFound("the run %s stored no patch", run.Name)
			}
			return err
		})
	case "file", "unmerged":
		return fromArchive(r, run, path.Base(name), func(packed io.Reader, w io.Writer) error { return copyMember(packed, what == "unmerged", name, w) })
	}
	return nil, web.BadInput("a run has no download %.40q: check the link", what)
}

func fromArchive(r *web.Request, run *v1alpha1.AgentRun, name string, write func(packed io.Reader, w io.Writer) error) (web.Response, error) {
	if run.Status.Outputs == nil {
		return nil, web.NotFound("the run %s has stored no archive", run.Name)
	}
	return web.File{Name: name, Write: func(w io.Writer) error {
		packed, err := r.Client.Archive(r.Context(), run)
		if err != nil {
			return err
		}
		defer func() { _ = packed.Close() }()
		return write(packed, w)
	}}, nil
}

// copyMember finds an output, or a patch of unmerged work, by its name exactly as it is stored.
func copyMember(packed io.Reader, isUnmerged bool, wanted string, w io.Writer) error {
	copyIf := func(matches bool, content io.Reader) error {
		if !matches {
			return nil
		}
		_, err := io.Copy(w, content)
		return cmp.Or(err, errCopied)
	}
	err := archive.Visitor{
		Unmerged: func(name string, content io.Reader) error { return copyIf(isUnmerged && name == wanted, content) },
		Output: func(h *tar.Header, content io.Reader) error {
			return copyIf(!isUnmerged && h.Name == wanted && h.Typeflag == tar.TypeReg, content)
		},
	}.Walk(packed)
	if errors.Is(err, errCopied) {
		return nil
	}
	return cmp.Or(err, web.NotFound("the run kept no regular file %.200q", wanted))
}

func writeJournal(r *web.Request, run *v1alpha1.AgentRun, w io.Writer) error {
	source, err := r.Client.JournalLines(r.Context(), run, 0, func(line []byte) error {
		_, err := w.Write(line)
		return err
	})
	if err == nil && source == client.FromNowhere {
		return web.NotFound("the run %s has no journal yet", run.Name)
	}
	return err
}

// downloadOutput returns the whole output of one call.
func downloadOutput(r *web.Request, run *v1alpha1.AgentRun) (web.Response, error) {
	t, err := readTimeline(r, run)
	if err := cmp.Or(err, t.err); err != nil {
		return nil, err
	}
	for _, turn := range t.turns {
		for _, row := range turn.Rows {
			if c := row.Call; c != nil && c.ID == r.Query("call") {
				return web.File{Name: fmt.Sprintf("%s-%s.txt", run.Name, c.ID), Write: func(w io.Writer) error {
					_, err := io.WriteString(w, c.Output())
					return err
				}}, nil
			}
		}
	}
	return nil, web.NotFound("the journal has no call %.40q in that turn", r.Query("call"))
}

package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/toolbox/diff"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const hiddenRemark = "The present content is hidden, as the run may not read this file. "

// Preview is what a write or an edit would do: a Diff, or the Problem with which it would fail.
type Preview struct {
	Diff, Fingerprint string
	Problem           error
}

// PreviewWrite shows what Write would do. With r.HideContent, the diff depends only on the arguments.
func (w *Workspace) PreviewWrite(name string, r Rewrite) Preview {
	now, err := w.tryOpen(name, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		err = w.tryCreate(name)
	}
	content := r.Text
	if err == nil && !r.HideContent {
		content, _, err = r.apply(now.content)
	}
	if err != nil {
		return Preview{Fingerprint: now.fingerprint, Problem: pathError(name, err)}
	}
	change := newPreviewDiff(name, content)
	switch {
	case r.HideContent && r.Verbatim:
		change.Remark = hiddenRemark + fmt.Sprintf("These %d bytes replace all of it.", len(content))
	case r.HideContent:
		change.Remark = hiddenRemark + fmt.Sprintf("These %d bytes replace all of it, but for its line endings and byte order mark.", len(content))
	case errors.Is(now.err, fs.ErrNotExist):
		change.From, change.Remark = "/dev/null", fmt.Sprintf("A new file of %d bytes.", len(content))
	case now.err != nil:
		change.Remark = notShown("cannot be read", now.size, content)
	case len(now.content) > maxEditBytes:
		change.Remark = notShown("is too large to compare", now.size, content)
	case checkText(decode(now.content)) != nil && string(now.content) != content:
		change.Remark = notShown("is binary", now.size, content)
	default:
		change = change.comparedWith(now.content)
	}
	return Preview{Fingerprint: now.fingerprint, Diff: change.String()}
}

// PreviewEdit shows what Edit would do. With r.HideContent, the diff depends only on the arguments.
func (w *Workspace) PreviewEdit(name string, r Replacement) Preview {
	now, err := w.tryOpen(name, os.O_RDWR)
	var edited string
	err = cmp.Or(err, now.err)
	if err == nil {
		edited, _, err = r.apply(now.content)
	}
	switch {
	case err != nil:
		return Preview{Fingerprint: now.fingerprint, Problem: pathError(name, err)}
	case !r.HideContent:
		return Preview{Fingerprint: now.fingerprint, Diff: newPreviewDiff(name, edited).comparedWith(now.content).String()}
	}
	// Show neither line numbers nor old_text, as both would reveal some of the content.
	change, where := newPreviewDiff(name, r.New), "the one occurrence"
	if r.All {
		where = "every occurrence"
	}
	change.Remark = hiddenRemark + fmt.Sprintf("These %d bytes replace %s of old_text, and the rest stays.", len(r.New), where)
	return Preview{Fingerprint: now.fingerprint, Diff: change.String()}
}

// previewDiff is the diff of a preview. It shows only the new content until comparedWith adds the current content.
type previewDiff struct {
	diff.Change
	content string
}

func newPreviewDiff(name, content string) previewDiff {
	return previewDiff{diff.Change{From: display("a/" + name), To: display("b/" + name), After: decode([]byte(content))}, content}
}

func (c previewDiff) comparedWith(present []byte) previewDiff {
	c.Before = decode(present)
	switch {
	case string(present) == c.content:
		c.Remark = "No change: the file already has this content."
		return c
	case c.content == "":
		c.Remark = "The file becomes empty."
		return c
	}
	var remarks []string
	switch from, to := bomOf(present), bomOf([]byte(c.content)); {
	case from != to:
		remarks = append(remarks, fmt.Sprintf("The encoding changes from %s to %s.", from, to))
	case !utf8.ValidString(c.Before) && utf8.ValidString(c.After):
		remarks = append(remarks, "The file is not UTF-8, and becomes so.")
	case to.bytes != "":
		remarks = append(remarks, fmt.Sprintf("The file stays %s.", to))
	}
	if from, to := lineEndings(c.Before), lineEndings(c.After); from != to && from != "" && to != "" {
		remarks = append(remarks, fmt.Sprintf("Line endings change from %s to %s.", from, to))
	}
	c.Remark = strings.Join(remarks, " ")
	return c
}

func notShown(reason string, size int64, content string) string {
	return fmt.Sprintf("The present content %s and is not shown. These %d bytes replace all of its %d.", reason, len(content), size)
}

// tryOpen takes a snapshot of a file, and returns the error with which opening the file with flag would fail.
func (w *Workspace) tryOpen(name string, flag int) (snapshot, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	file, err := nofollow.OpenFile(w.root, name, flag)
	if err == nil {
		err = file.Close()
	}
	return w.takeSnapshot(name), err
}

// tryCreate returns the error with which the nearest directory that exists would refuse a new entry.
func (w *Workspace) tryCreate(name string) error {
	_, err := nofollow.InParent(w.root, name, func(dir *os.Root, _ string) (struct{}, error) {
		return struct{}{}, checkWritable(dir)
	})
	if parent := path.Dir(name); errors.Is(err, fs.ErrNotExist) && parent != "." {
		return w.tryCreate(parent)
	}
	return err
}

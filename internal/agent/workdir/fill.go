package workdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/repository"
)

// maxLeftOut bounds how many missing parts of a checkout a message names.
const maxLeftOut = 30

// Fill copies the sources of spec.workspace into the workspace, and journals that. It does nothing if an earlier pod has done so.
func (w *Workdir) Fill(ctx context.Context) error {
	if used := w.Session.Usage.Total(); w.commit.Load() != nil || used.Turns > 0 || used.ToolCalls > 0 {
		return nil
	}
	if w.Session.Spec.ContinueFrom != nil {
		return asEnding(w.fillFollowUp(ctx))
	}
	if w.Session.Spec.Workspace == nil {
		return w.Toolbox.RecordBaseline(ctx, nil)
	}
	checkout, err := w.putSources(ctx)
	if err != nil {
		return asEnding(err)
	}
	w.commit.Store(&checkout.Commit)
	incomplete := describeLeftOut(checkout.LeftOut)
	if incomplete != "" {
		err = w.Session.Progress.Warn(ctx, v1alpha1.ReasonCheckoutIncomplete, "%s", incomplete)
	}
	return errors.Join(err, w.Session.Record(journal.Entry{Type: journal.Workspace, Commit: checkout.Commit, Text: incomplete}))
}

// asEnding returns how an error of filling the workspace ends the run.
func asEnding(err error) error {
	if _, ended := errors.AsType[*session.Ending](err); err == nil || ended || errors.Is(err, toolboxrpc.ErrLost) {
		return err
	}
	return session.Failure(v1alpha1.ReasonWorkspaceFailed, "While %v", err)
}

// describeLeftOut tells people and the model what a checkout lacks. It returns "" for a complete checkout.
func describeLeftOut(leftOut []string) string {
	if len(leftOut) == 0 {
		return ""
	}
	description := "The checkout is incomplete."
	for i, item := range leftOut {
		if i == maxLeftOut {
			return fmt.Sprintf("%s And %d more.", description, len(leftOut)-i)
		}
		description += " " + strings.TrimSuffix(item, ".") + "."
	}
	return description
}

func (w *Workdir) putSources(ctx context.Context) (checkout repository.Checkout, err error) {
	if git := w.Session.Spec.Git(); git != nil {
		if checkout, err = w.clone(ctx, *git, ""); err != nil {
			return checkout, err
		}
	}
	if err := w.copySources(ctx, func(string) bool { return false }); err != nil {
		return checkout, err
	}
	// The two can overlap, as hiding changes only .git, which the baseline leaves out.
	var hiding sync.WaitGroup
	var hideErr error
	if lease := w.Session.Lease.Current(); lease.InForce() {
		hiding.Go(func() { hideErr = w.hideFromGit(ctx, checkout.Commit, lease, func() {}) })
	}
	err = w.Toolbox.RecordBaseline(ctx, w.VolumePaths())
	hiding.Wait()
	return checkout, cmp.Or(err, hideErr)
}

// copySources copies the ConfigMaps and the files of the spec, except the paths to skip.
func (w *Workdir) copySources(ctx context.Context, skip func(name string) bool) error {
	sources := cmp.Or(w.Session.Spec.Workspace, &v1alpha1.Workspace{})
	for i, source := range sources.ConfigMaps {
		if err := w.copyConfigMap(ctx, strconv.Itoa(i), source.Path, skip); err != nil {
			return fmt.Errorf("copying the ConfigMap %s: %w", source.Name, err)
		}
	}
	return w.putFiles(ctx, sources, skip)
}

func (w *Workdir) putFiles(ctx context.Context, sources *v1alpha1.Workspace, skip func(name string) bool) error {
	files, modes := map[string]string{}, map[string]fs.FileMode{}
	maps.Copy(files, sources.Files)
	for name, content := range sources.BinaryFiles {
		files[name] = string(content)
	}
	for name, mode := range sources.FileModes {
		modes[name] = fs.FileMode(mode)
	}
	for name := range files {
		if skip(path.Clean(name)) {
			delete(files, name)
			delete(modes, name)
		}
	}
	if err := w.Toolbox.Seed(ctx, files); err != nil {
		return err
	}
	return w.Toolbox.SetModes(ctx, modes)
}

// copyConfigMap copies a ConfigMap's keys as plain files, as a mount would give read-only symbolic links.
func (w *Workdir) copyConfigMap(ctx context.Context, from, to string, skip func(name string) bool) error {
	keys, err := fs.ReadDir(w.ConfigMaps, from)
	if err != nil {
		return err
	}
	files := map[string]string{}
	for _, key := range keys {
		if strings.HasPrefix(key.Name(), "..") { // These are the kubelet's own files. No key may start with two dots.
			continue
		}
		if skip(path.Join(to, key.Name())) {
			continue
		}
		content, err := fs.ReadFile(w.ConfigMaps, path.Join(from, key.Name()))
		if err != nil {
			return err
		}
		files[path.Join(to, key.Name())] = string(content)
	}
	return w.Toolbox.Seed(ctx, files)
}

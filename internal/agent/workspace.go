package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/repository"
)

// maxLeftOut bounds the gaps of a checkout that are named.
const maxLeftOut = 30

// fillWorkspace puts in what the run's spec gives, and journals that.
func (a *agent) fillWorkspace(ctx context.Context) error {
	if a.past.filled || a.conversation.State().Turn > 0 {
		return nil
	}
	if a.spec.Workspace == nil {
		return a.markWorkspace(ctx)
	}
	checkout, err := a.putSources(ctx)
	switch _, ended := errors.AsType[*ending](err); {
	case ended, errors.Is(err, toolboxrpc.ErrLost):
		return err
	case err != nil:
		return failure(v1alpha1.ReasonWorkspaceFailed, "While %v", err)
	}
	a.commit.Store(checkout.Commit)
	lacks := describeLeftOut(checkout.LeftOut)
	if lacks != "" {
		err = a.warn(ctx, v1alpha1.ReasonCheckoutIncomplete, "%s", lacks)
	}
	return errors.Join(err, a.record(journal.Entry{Type: journal.Workspace, Commit: checkout.Commit, Text: lacks}))
}

// describeLeftOut tells people and the model what a checkout lacks. It returns "" for a whole one.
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

func (a *agent) putSources(ctx context.Context) (checkout repository.Checkout, err error) {
	sources := a.spec.Workspace
	if sources.Git != nil {
		if checkout, err = a.clone(ctx); err != nil {
			return checkout, err
		}
	}
	for i, source := range sources.ConfigMaps {
		if err := a.copyConfigMap(ctx, strconv.Itoa(i), source.Path); err != nil {
			return checkout, fmt.Errorf("copying the ConfigMap %s: %w", source.Name, err)
		}
	}
	if err := a.putFiles(ctx, sources); err != nil {
		return checkout, err
	}
	return checkout, a.markWorkspace(ctx)
}

func (a *agent) putFiles(ctx context.Context, sources *v1alpha1.Workspace) error {
	files, modes := map[string]string{}, map[string]fs.FileMode{}
	maps.Copy(files, sources.Files)
	for name, content := range sources.BinaryFiles {
		files[name] = string(content)
	}
	for name, mode := range sources.FileModes {
		modes[name] = fs.FileMode(mode)
	}
	if err := a.Toolbox.Seed(ctx, files); err != nil {
		return err
	}
	return a.Toolbox.SetModes(ctx, modes)
}

// copyConfigMap leaves plain files where a mount would leave read-only links.
func (a *agent) copyConfigMap(ctx context.Context, from, to string) error {
	keys, err := fs.ReadDir(a.ConfigMaps, from)
	if err != nil {
		return err
	}
	files := map[string]string{}
	for _, key := range keys {
		if strings.HasPrefix(key.Name(), "..") { // the kubelet's own; no key may start so
			continue
		}
		content, err := fs.ReadFile(a.ConfigMaps, path.Join(from, key.Name()))
		if err != nil {
			return err
		}
		files[path.Join(to, key.Name())] = string(content)
	}
	return a.Toolbox.Seed(ctx, files)
}

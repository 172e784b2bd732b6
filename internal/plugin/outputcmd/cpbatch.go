package outputcmd

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

const maxParallelCopies = 8

// failedSuffix follows the name of an item's directory in the name of its mark. No directory has such a name, and the mark
// is outside the directory, so a run can neither forge nor replace it.
const failedSuffix = "@FAILED.txt"

// noOutputsError says why an item has nothing to copy. It causes a warning, and does not fail the command.
type noOutputsError struct{ error }

// copyBatch copies each item's outputs to its own directory. A failure for one item does not stop the others.
func (c *cpCommand) copyBatch(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
	results, err := cli.BatchResults(ctx, c.Streams, kube, b)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.copy.To, 0o755); err != nil {
		return fmt.Errorf("making the target: %w", err)
	}
	var (
		copying                       errgroup.Group
		reporting                     sync.Mutex
		files, copied, failed, missed int
	)
	copying.SetLimit(maxParallelCopies)
	for _, result := range results {
		copying.Go(func() error {
			done, err := c.copyItem(ctx, kube, result)
			reporting.Lock()
			defer reporting.Unlock()
			if result.Run != nil {
				c.warnOfLostChanges(result.Run.Status.Changes, result.Directory+": ")
			}
			switch {
			case errors.As(err, &noOutputsError{}):
				c.Notef("warning: %s: %s\n", result.Directory, terminal.OneLine(err.Error()))
			case err != nil:
				missed++
				c.Notef("error: %s: %s\n", result.Directory, terminal.OneLine(err.Error()))
			default:
				files, copied = files+done.Files, copied+1
				if result.Phase != v1alpha1.RunSucceeded {
					failed++
					c.Notef("warning: %s: the item ended as %s (%s), so its outputs may be unfinished; see %[1]s%[4]s\n", result.Directory, result.Phase, result.Reason, failedSuffix)
				}
				c.Notef("%s", snapshotNotice(result.Run))
				c.warnOfSkipped(done, result.Directory+": ")
			}
			return nil
		})
	}
	_ = copying.Wait() // Each goroutine has printed its own error.
	c.Notef("Files copied to %s: %d, from %d of %d items\n", c.copy.To, files, copied, len(results))
	if failed > 0 {
		c.Notef("Items among them that did not succeed: %d\n", failed)
	}
	switch {
	case missed > 0:
		return fmt.Errorf("the outputs of %d of %d items could not be copied", missed, len(results))
	case copied == 0:
		return fmt.Errorf("no item of the batch %s has anything to copy", b.Name)
	}
	return nil
}

func (c *cpCommand) copyItem(ctx context.Context, kube *client.Client, result batchresult.Result) (done archive.Unpacked, err error) {
	run := result.Run
	switch {
	case result.Phase == batchresult.PhaseNotRun:
		return done, noOutputsError{errors.New("it was not run")}
	case result.Reason == batchresult.ReasonRunDeleted:
		return done, errors.New("its run was deleted")
	case run == nil:
		return done, errors.New("its run has not been created yet")
	}
	if run.Status.Outputs.IsSnapshot() && !run.Status.Phase.Final() {
		// Refuse a snapshot, so that a script cannot mistake unfinished work for a result.
		return done, fmt.Errorf("the run %s has not ended; for its work so far: kubectl gatehouse cp %[1]s DIR", run.Name)
	}
	packed, err := kube.Archive(ctx, run)
	if err != nil && run.Status.Outputs == nil && run.Status.Phase.Final() {
		return done, noOutputsError{client.WithClaimHint(run, err)}
	}
	if err != nil {
		return done, err
	}
	defer func() { _ = packed.Close() }()

	item := c.copy
	item.To = filepath.Join(c.copy.To, result.Directory)
	// The target that the user named may be a link. The item's directory, whose name comes from the batch, may not.
	if info, err := os.Lstat(item.To); err == nil && info.Mode().Type() != fs.ModeDir {
		return done, fmt.Errorf("%q is a link or a file; choose another target", item.To)
	}
	item.To += string(filepath.Separator)
	done, err = unpack(item, packed)
	if err != nil && lacksPath(packed, item.From) {
		return done, noOutputsError{err}
	}
	if err != nil {
		return done, err
	}
	return done, c.mark(result)
}

// mark writes the mark of an item that did not succeed. With --overwrite, it first removes that of an earlier copy.
func (c *cpCommand) mark(result batchresult.Result) error {
	name := filepath.Join(c.copy.To, result.Directory+failedSuffix)
	if c.copy.Overwrite {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing the mark of an earlier failure: %w", err)
		}
	}
	if result.Phase == v1alpha1.RunSucceeded {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) // O_EXCL follows no link.
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil {
		_, err = fmt.Fprintf(file, "The run %s ended as %s (%s): %s\n", result.RunName, result.Phase, result.Reason, terminal.OneLine(result.Message))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("marking the outputs as those of a failed item: %w", err)
	}
	return nil
}

// lacksPath reports whether an archive is valid and holds nothing at the workspace path from.
func lacksPath(packed io.ReadSeeker, from string) bool {
	found := false
	visitor := archive.Visitor{
		Patch: func(io.Reader) error {
			found = found || from == "."
			return nil
		},
		Unmerged: func(string, io.Reader) error {
			found = found || from == "."
			return nil
		},
		Output: func(h *tar.Header, _ io.Reader) error {
			found = found || from == "." || workspace.Within(path.Clean(h.Name), from)
			return nil
		},
	}
	_, err := packed.Seek(0, io.SeekStart)
	return err == nil && visitor.Walk(packed) == nil && !found
}

package toolboxrpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const (
	// restoreBatch is about how many bytes one request of a Restorer carries.
	restoreBatch = 1 << 20
	// stepOverhead is about what a step takes besides its texts.
	stepOverhead = 256
)

// RestoreStep removes or creates one path, or continues a file.
type RestoreStep struct {
	Path []byte `json:"path"`
	// Remove deletes a file or a link, if there is one.
	Remove bool `json:"remove,omitempty"`
	// Mode has the type and the permissions.
	Mode fs.FileMode `json:"mode,omitempty"`
	// Data is a piece of a file, or a link's target.
	Data []byte `json:"data,omitempty"`
	// Append continues the file of the step before. More says that the next step continues this file.
	Append bool `json:"append,omitempty"`
	More   bool `json:"more,omitempty"`
}

// Restorer puts files of any size into a workspace, in place of what is there. It follows no symlink. Files get a time
// that is a few seconds old, so that a later change shows. The caller must call Flush.
type Restorer struct {
	Client *Client
	steps  []RestoreStep
	bytes  int
}

// Remove deletes a file or a link.
func (r *Restorer) Remove(ctx context.Context, name string) error {
	return r.add(ctx, RestoreStep{Path: []byte(name), Remove: true})
}

// Put creates a directory, a symlink, or a file with the given content.
func (r *Restorer) Put(ctx context.Context, entry Entry, content io.Reader) error {
	step := RestoreStep{Path: []byte(entry.Path), Mode: entry.Mode, Data: []byte(entry.Target)}
	if !entry.Mode.IsRegular() {
		return r.add(ctx, step)
	}
	for step.More = true; step.More; step.Append = true {
		var err error
		step.Data, err = io.ReadAll(io.LimitReader(content, restoreBatch))
		step.More = len(step.Data) == restoreBatch
		if err := errors.Join(err, r.add(ctx, step)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) add(ctx context.Context, step RestoreStep) error {
	r.steps, r.bytes = append(r.steps, step), r.bytes+len(step.Path)+len(step.Data)+stepOverhead
	if r.bytes < restoreBatch {
		return nil
	}
	return r.Flush(ctx)
}

// Flush sends the steps that are left.
func (r *Restorer) Flush(ctx context.Context) error {
	_, err := r.Client.request(ctx, Request{Op: OpRestore, Restore: r.steps}, nil)
	r.steps, r.bytes = nil, 0
	if err != nil {
		return fmt.Errorf("restoring files: %w", err)
	}
	return nil
}

// Package localtoolbox runs the toolbox inside the plugin, for its commands call and check. It is the only
// shared package that imports a program.
package localtoolbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// ErrStart is wrapped by an error that is this machine's fault, and not the workspace's.
var ErrStart = errors.New("starting the toolbox")

// Start serves a workspace from this process. stop returns when all that was started is gone.
func Start(ctx context.Context, workspace string) (client *toolboxrpc.Client, stop func(), err error) {
	scratch, err := os.MkdirTemp("", "gatehouse")
	if err != nil {
		return nil, nil, fmt.Errorf("%w: making a scratch directory: %w", ErrStart, err)
	}
	server, err := toolbox.NewServer(workspace, scratch, toolbox.Options{})
	if err != nil {
		_ = os.Remove(scratch)
		return nil, nil, err
	}
	var serving sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	stop = func() {
		cancel()
		serving.Wait()
		_ = server.Close()
		_ = sandbox.RemoveAll(scratch)
	}
	socket := filepath.Join(scratch, "socket")
	listener, err := net.Listen("unix", socket)
	if err == nil {
		// A server that fails shows as a lost toolbox in the call.
		serving.Go(func() { _ = server.Serve(ctx, listener) })
		client, err = toolboxrpc.Connect(ctx, socket)
	}
	if err != nil {
		stop()
		return nil, nil, fmt.Errorf("%w: %w; TMPDIR must be a short path that can hold a socket", ErrStart, err)
	}
	return client, stop, nil
}

package main

import (
	"context"
	"errors"
	"net"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

// startToolbox serves a toolbox in this process, until stop is called.
func startToolbox(ctx context.Context, workspace, scratch, socket string, options toolbox.Options) (client *toolboxrpc.Client, stop func(), err error) {
	server, err := toolbox.NewServer(workspace, scratch, options)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) }) // a failure shows as a lost toolbox in a call
	stop = func() {
		cancel()
		serving.Wait()
		_ = server.Close()
	}
	if client, err = toolboxrpc.Connect(ctx, socket); err != nil {
		stop()
		return nil, nil, err
	}
	return client, stop, nil
}

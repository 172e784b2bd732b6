package harness

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"gatehouse.dev/gatehouse/internal/agent/harness/modelproxy"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	adapters "gatehouse.dev/gatehouse/internal/harness"
)

const (
	mcpPath = "/mcp"

	// maxLine is the longest line of output that is read. Longer ones, which repeat results, are skipped.
	maxLine = 4 << 20
	// maxOutput bounds all the output of one process.
	maxOutput      = 1 << 30
	maxHeaderBytes = 64 << 10
	// maxConnections leaves room for the model's requests beside the calls. Further connections wait.
	maxConnections = maxPendingCalls + 32
)

// endpoint is where a sandbox's processes find the socket that they are given.
var endpoint = "http://" + podlayout.ProxyAddress.String()

// listen serves the process's endpoint on a new socket.
func (p *process) listen() (socket string, stop func(), err error) {
	socket = filepath.Join(p.config.EndpointDir, rand.Text())
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", nil, fmt.Errorf("listening for the harness: %w", err)
	}
	// The toolbox may run as another user. No sandbox can see the directory.
	if err := os.Chmod(socket, 0o666); err != nil {
		return "", nil, errors.Join(err, listener.Close())
	}
	proxy := modelproxy.New(modelproxy.Config{Client: p.loop.Client(), Model: p.session.Spec.Model, API: p.adapter.API, Turn: p.turn, Refused: p.refuse})
	server := &http.Server{
		ReadHeaderTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes, DisableGeneralOptionsHandler: true,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI == mcpPath {
				p.serveMCP(w, r)
				return
			}
			proxy.ServeHTTP(w, r)
		}),
	}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }() // It returns only once it is closed.
	return socket, func() { _ = server.Close() }, nil
}

func (p *process) launch(ctx context.Context, socket string) (*toolboxrpc.Stdio, error) {
	m := p.session.Spec.Model
	launch := p.adapter.Launch(adapters.Settings{
		ModelURL: endpoint, MCPURL: endpoint + mcpPath, Model: p.loop.Client().ModelName(),
		ReasoningEffort: string(m.ReasoningEffort), MaxOutputTokens: m.MaxOutputTokens, ContextWindow: m.ContextWindow,
		Instructions: p.frame.System + "\n\n" + fmt.Sprintf(ownDirectory, p.adapter.ToolPrefix), Dir: workspace.Root, Session: p.resumed,
	})
	err := p.writeFiles(ctx, launch.Files)
	var program *toolboxrpc.Stdio
	if err == nil {
		program, err = p.config.Toolbox.Start(ctx, toolboxrpc.Resident{
			Command: launch.Command, Env: launch.Env, Input: []byte(p.input), Proxy: socket,
			Regions: []workspace.Region{{Path: ".", Access: workspace.Writable}},
		})
	}
	if err != nil && !errors.Is(err, toolboxrpc.ErrLost) {
		err = failure("it could not start: " + err.Error())
	}
	return program, err
}

// writeFiles replaces whatever an earlier process has left at the files' paths, and any link in place of their directories.
func (p *process) writeFiles(ctx context.Context, files map[string]string) error {
	restorer := toolboxrpc.Restorer{Client: p.config.Toolbox}
	for name, content := range files {
		for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if err := restorer.Remove(ctx, dir); err != nil {
				return err
			}
		}
		if err := restorer.Put(ctx, toolboxrpc.Entry{Path: name, Mode: 0o600}, strings.NewReader(content)); err != nil {
			return err
		}
	}
	return restorer.Flush(ctx)
}

// read turns the program's output, and then its end, into jobs.
func (p *process) read(program io.Reader) {
	output := bufio.NewReaderSize(io.LimitReader(program, maxOutput), maxLine)
	for skipping := false; ; {
		line, err := output.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		if !skipping && !tooLong {
			if event := p.adapter.Read(line); event != (adapters.Event{}) && !p.do(func(context.Context) error { return p.handleEvent(event) }) {
				return
			}
		}
		skipping = tooLong
		if err == io.EOF { //nolint:errorlint // Only the limit gives this very error. A program's end has its own.
			err = fmt.Errorf("it printed more than %d MiB", maxOutput>>20)
		}
		if err != nil && !tooLong {
			p.do(func(context.Context) error { return p.handleExit(err) })
			return
		}
	}
}

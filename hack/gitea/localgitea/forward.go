package localgitea

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"sync"
)

var forwardedAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// portForward connects through "kubectl port-forward". That ends with the API server, so it is started again when needed.
type portForward struct {
	command func() *exec.Cmd

	mu      sync.Mutex
	running *exec.Cmd
	address string
}

func (f *portForward) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var dialer net.Dialer
	if f.running != nil {
		if conn, err := dialer.DialContext(ctx, network, f.address); err == nil {
			return conn, nil
		}
		f.stop()
	}
	if err := f.start(); err != nil {
		return nil, fmt.Errorf("forwarding Gitea's port: %w", err)
	}
	return dialer.DialContext(ctx, network, f.address)
}

func (f *portForward) start() error {
	var stderr strings.Builder
	cmd := f.command()
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	f.running, f.address = cmd, forwardedAddress.FindString(line)
	if f.address == "" {
		f.stop()
		return fmt.Errorf("kubectl said: %s%s", line, stderr.String())
	}
	go func() { _, _ = io.Copy(io.Discard, out) }()
	return nil
}

func (f *portForward) stop() {
	if f.running != nil {
		_ = f.running.Process.Kill()
		_ = f.running.Wait()
		f.running = nil
	}
}

func (f *portForward) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop()
}

package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// Probe checks that sandboxes work on this node: it starts one, in which forbidden actions must fail and ordinary ones
// succeed. It needs no program from the image, and does not touch the workspace. Its error gives the cause and, if one
// is known, the remedy.
func (s *Sandbox) Probe(ctx context.Context) error {
	defer s.scratch.RefillReserve()
	found, err := s.probe(ctx)
	if len(found.Breaches) == 0 && (err != nil || found.Fault != "") {
		if freed := s.scratch.FreeReserve(); freed {
			found, err = s.probe(ctx) // The volume may have been full.
		}
	}
	switch {
	case err != nil:
		if advice := adviceFor(err.Error(), s.traits.StartRemedies); advice != "" {
			return fmt.Errorf("%w; %s", err, advice)
		}
		return err
	case len(found.Breaches) > 0:
		return fmt.Errorf("the sandbox does not confine: a process could %s; %s", strings.Join(found.Breaches, ", "), s.traits.BreachRemedy)
	case found.Fault != "":
		advice := cmp.Or(adviceFor(found.Fault, s.traits.FaultRemedies), "give the toolbox a writable scratch volume with free space")
		return fmt.Errorf("the sandbox refuses ordinary work (%s); %s", found.Fault, advice)
	}
	return nil
}

func (s *Sandbox) probe(ctx context.Context) (found probeResult, err error) {
	dir, err := s.newCallDir("probe")
	if err != nil {
		return found, err
	}
	defer func() { _ = RemoveAll(dir) }()
	root, err := probeWorkspace(dir)
	if err != nil {
		return found, fmt.Errorf("making files to test the sandbox: %w", err)
	}
	defer func() { _ = root.Close() }()

	name := "gatehouse-probe-" + rand.Text()
	t := probeTargets{
		PID: os.Getpid(), PrivateFile: filepath.Join(dir, "private"), SystemFile: "/etc/" + name,
		TCP: "127.0.0.1:0", Socket: filepath.Join(dir, "socket"), AbstractSocket: "@" + name,
	}
	for address, network := range map[*string]string{&t.TCP: "tcp4", &t.Socket: "unix", &t.AbstractSocket: "unix"} {
		listener, err := new(net.ListenConfig).Listen(ctx, network, *address)
		if err != nil {
			return found, fmt.Errorf("listening to test the sandbox: %w", err)
		}
		defer func() { _ = listener.Close() }()
		*address = listener.Addr().String()
	}
	encoded, err := json.Marshal(t)
	if err != nil {
		return found, err
	}

	var output, stderr bytes.Buffer
	box := Sandbox{root: root, scratch: s.scratch, placeholders: region.NewPlaceholders(root, s.scratch), backend: s.backend, prepare: s.prepare}
	status, err := box.Run(ctx, Command{
		Argv: helper.Argv(probeRole, string(encoded)), Hidden: workspace.NewGlobs(probeHiddenFile), Output: &output, Errors: &stderr,
	})
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(output.Bytes(), &found); err != nil || status != 0 {
		return probeResult{}, fmt.Errorf("the sandbox's test ended with status %d (%.500s); build the toolbox as a static program", status, bytes.TrimSpace(stderr.Bytes()))
	}
	return found, nil
}

// probeWorkspace creates a private file and a small workspace in dir, and opens the workspace.
func probeWorkspace(dir string) (*os.Root, error) {
	top := filepath.Join(dir, "workspace")
	err := os.Mkdir(top, 0o700)
	for _, name := range []string{filepath.Join(dir, "private"), filepath.Join(top, probeOpenFile), filepath.Join(top, probeHiddenFile)} {
		err = errors.Join(err, os.WriteFile(name, nil, 0o600))
	}
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(top)
}

// adviceFor returns the advice of the first remedy whose symptom is in message, or "".
func adviceFor(message string, remedies []backend.Remedy) string {
	for _, r := range remedies {
		if strings.Contains(message, r.Symptom) {
			return r.Advice
		}
	}
	return ""
}

package sandbox

import (
	"bytes"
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
)

const orLandlock = ", or set sandbox.backends: [Landlock]"

// remedies tell what to do when bubblewrap fails to start, by the words that give the cause away. The first match holds.
var remedies = []struct{ symptom, remedy string }{
	{"executable file not found", "use a toolbox image that has bubblewrap" + orLandlock},
	{"Unknown option", "use a toolbox image with bubblewrap 0.10 or later" + orLandlock},
	{"Failed to make / slave", "the container runtime's AppArmor profile forbids mounts; give the pod a Localhost profile that allows them" + orLandlock},
	{"uid map", "the node restricts user namespaces, as Ubuntu 24.04 does; give the pod an AppArmor profile that grants userns" + orLandlock},
	{"RTM_NEWADDR: Operation not permitted", "the node restricts user namespaces, as Ubuntu 24.04 does; give the pod an AppArmor profile that grants userns" + orLandlock},
	{"loopback:", "the sandbox cannot set up a network of its own, as under gVisor, which has no Landlock either; use another RuntimeClass"},
	{"max_", "raise the sysctl user.max_user_namespaces on the node, which is 0 on Bottlerocket" + orLandlock},
	{"No space left on device", "free the node's disk, or raise its sysctl user.max_user_namespaces, which is 0 on Bottlerocket" + orLandlock},
	{"namespace", "run the pod with Gatehouse's seccomp profile, on a node that allows unprivileged user namespaces" + orLandlock},
}

// Probe starts a sandbox and has it try what must fail, and something that must work. It needs nothing
// of the image and leaves the workspace alone. Its error gives the cause and, where one is known, the remedy.
func (s *Sandbox) Probe(ctx context.Context) error {
	defer s.reserve.refill()
	found, err := s.probe(ctx)
	if len(found.Breaches) == 0 && (err != nil || found.Fault != "") && s.reserve.free(reservePieces) {
		found, err = s.probe(ctx) // The volume may have been full.
	}
	switch {
	case err != nil:
		return s.withRemedy(err)
	case len(found.Breaches) > 0:
		remedy := "use a genuine bubblewrap" + orLandlock
		if s.config.Backend == Landlock {
			remedy = "use a node whose kernel enforces Landlock and seccomp, or set sandbox.backends: [Bubblewrap]"
		}
		return fmt.Errorf("the sandbox does not confine: a process could %s; %s", strings.Join(found.Breaches, ", "), remedy)
	case found.Fault != "":
		return fmt.Errorf("the sandbox refuses ordinary work (%s); give the toolbox a writable scratch volume with free space", found.Fault)
	}
	return nil
}

func (s *Sandbox) probe(ctx context.Context) (found findings, err error) {
	dir, err := s.newScratchDir("probe")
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
	t := targets{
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

	var output, complaint bytes.Buffer
	box := *s
	box.root, box.placeholders = root, newPlaceholders(root, s.reserve)
	status, err := box.Run(ctx, Command{
		Argv: []string{self, helperFlag, probeRole, string(encoded)}, Hidden: workspace.NewGlobs(probeHiddenFile), Output: &output, Errors: &complaint,
	})
	if err == nil && (status != 0 || json.Unmarshal(output.Bytes(), &found) != nil) {
		err = fmt.Errorf("the sandbox's test ended with status %d (%.500s); build the toolbox as a static program", status, bytes.TrimSpace(complaint.Bytes()))
	}
	return found, err
}

// probeWorkspace fills dir with a private file and a workspace, which it opens.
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

func (s *Sandbox) withRemedy(err error) error {
	for _, r := range remedies {
		if s.config.Backend == Bubblewrap && strings.Contains(err.Error(), r.symptom) {
			return fmt.Errorf("%w; %s", err, r.remedy)
		}
	}
	return err
}

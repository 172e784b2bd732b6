package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// probeScript tries to write the file $1 and to connect to the port $2 on loopback, where the
// toolbox listens. It prints what it achieved.
const probeScript = `
exec 2>/dev/null
if (: >"$1"); then echo "breach: write to the workspace"; fi
if (: <>"/dev/tcp/127.0.0.1/$2"); then echo "breach: reach the pod's network"; fi
`

// remedies tell what to do about a failure to start, by the words that give its cause away. The first match holds.
var remedies = []struct{ symptom, remedy string }{
	{"executable file not found", "use a toolbox image that has bubblewrap"},
	{"execvp", "use a toolbox image that has bash"},
	{"Unknown option", "use a toolbox image with bubblewrap 0.10 or later"},
	{"Failed to make / slave", "the node's AppArmor profile forbids mounts; give the pod one that allows them"},
	{"uid map", "the node restricts user namespaces; give the pod an AppArmor profile that grants userns"},
	{"RTM_NEW", "the node restricts user namespaces; give the pod an AppArmor profile that grants userns, and do not use gVisor"},
	{"max_", "raise the sysctl user.max_user_namespaces on the node"},
	{"No space left on device", "raise the sysctl user.max_user_namespaces on the node, or free its disk"},
	{"namespace", "run the pod with Gatehouse's seccomp profile, on a node that allows unprivileged user namespaces"},
}

// Probe starts a sandbox and has it try to write the workspace and to reach the network.
// Its error gives the cause and, where one is known, the remedy.
func (s *Sandbox) Probe(ctx context.Context) error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return fmt.Errorf("listening on loopback to test the sandbox: %w", err)
	}
	defer func() { _ = listener.Close() }()
	file := ".gatehouse-probe-" + rand.Text()
	defer func() { _ = s.root.Remove(file) }()

	var output strings.Builder
	port := strconv.Itoa(int(listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	status, err := s.Run(ctx, Command{Argv: []string{"bash", ScriptPath, file, port}, Script: probeScript, Output: &output})
	switch {
	case err != nil:
		return withRemedy(err)
	case status != 0:
		return fmt.Errorf("the sandbox's test ended with status %d (%s); use a toolbox image in which bash works", status, strings.TrimSpace(output.String()))
	}
	var breaches []string
	for line := range strings.Lines(output.String()) {
		if breach, ok := strings.CutPrefix(line, "breach: "); ok {
			breaches = append(breaches, strings.TrimSpace(breach))
		}
	}
	if len(breaches) > 0 {
		return fmt.Errorf("the sandbox does not confine: a process could %s; use a toolbox image with a genuine bubblewrap", strings.Join(breaches, " and "))
	}
	return nil
}

func withRemedy(err error) error {
	for _, r := range remedies {
		if strings.Contains(err.Error(), r.symptom) {
			return fmt.Errorf("%w; %s", err, r.remedy)
		}
	}
	return err
}

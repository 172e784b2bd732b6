// Package podlayout says where things are inside a run's pod. The manager builds the pod to match,
// and the agent looks there.
package podlayout

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
)

// The directories that are volumes.
const (
	// SocketDir and EgressDir are the only volumes that the agent and the toolbox share. SocketDir holds the toolbox's
	// sockets, and EgressDir holds the sockets of the agent's proxy.
	SocketDir = "/run/gatehouse"
	EgressDir = "/run/gatehouse-egress"
	// HarnessSocketDir and HarnessEndpointDir take their place for the harness's container, which shares no volume with the tools.
	HarnessSocketDir   = "/run/gatehouse-harness"
	HarnessEndpointDir = "/run/gatehouse-harness-endpoint"
	// InjectDir holds the toolbox binary and bubblewrap when the toolbox runs in a user's image.
	InjectDir = "/.gatehouse"
	// CredentialsDir and StateDir are mounted only in the agent.
	CredentialsDir = "/etc/gatehouse"
	StateDir       = "/var/lib/gatehouse"
	// ConfigMapsDir holds the ConfigMaps that the agent copies into the workspace, each in a directory named by its index.
	ConfigMapsDir = "/etc/gatehouse-configmaps"
	// ScratchDir is mounted in the toolbox, and holds the sandboxes' /tmp and home.
	ScratchDir = "/scratch"
)

// The directories in the workspace of the toolbox that runs git.
const (
	// GitTree is the run's workspace.
	GitTree = "tree"
	// GitBase keeps the commit that was cloned where no tool can reach it.
	GitBase = "base"
)

// The files and directories in the volumes.
const (
	// HarnessSocket is that of the toolbox that runs the harness.
	HarnessSocket = HarnessSocketDir + "/toolbox.sock"

	GitSocket = SocketDir + "/git.sock"
	Socket    = SocketDir + "/toolbox.sock"
	TokenFile = CredentialsDir + "/token"
	CAFile    = CredentialsDir + "/ca.crt"
	// TrustDir holds the extra CA certificates that the installation trusts.
	TrustDir    = CredentialsDir + "/trust"
	TrustFile   = TrustDir + "/ca.crt"
	JournalFile = StateDir + "/journal.jsonl"
	// IdentityDir holds the ServiceAccount's tokens for clouds, named by IdentityToken.
	IdentityDir = CredentialsDir + "/identity"
)

// The agent's environment.
const (
	GatewayEnv = "GATEHOUSE_GATEWAY"
	// GitEnv is set if the pod has a toolbox that runs git.
	GitEnv     = "GATEHOUSE_GIT"
	SandboxEnv = "GATEHOUSE_SANDBOX"
	// HarnessEnv is set if the pod has a toolbox that runs a harness.
	HarnessEnv = "GATEHOUSE_HARNESS"
	// TracingEndpointEnv is set if runs are traced, and TracingContentEnv if their spans are to have content.
	TracingEndpointEnv = "GATEHOUSE_TRACING_ENDPOINT"
	TracingContentEnv  = "GATEHOUSE_TRACING_CONTENT"
)

// IdentityToken is the name of the file that holds the token for an audience. The kubelet keeps it current.
func IdentityToken(audience string) string {
	sum := sha256.Sum256([]byte(audience))
	return fmt.Sprintf("%x", sum[:8])
}

// SecretFile is where the agent finds one key of a Secret. The kubelet keeps it current.
func SecretFile(secret, key string) string {
	return CredentialsDir + "/secrets/" + secret + "/" + key
}

// SecretEnv returns the prefix of the environment variables that hold a Secret's keys as they were when the agent started.
// The agent needs them for a Secret that was created after the kubelet wrote the files.
func SecretEnv(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("GATEHOUSE_SECRET_%X_", sum[:8])
}

// AgentContainer is the name of the container that runs the agent. Its log holds the run's journal.
const AgentContainer = "agent"

// ProxyAddress is where a process in a sandbox finds its proxy, and a harness its endpoint.
// The port is above the kernel's ephemeral range.
var ProxyAddress = netip.MustParseAddrPort("127.0.0.1:61080")

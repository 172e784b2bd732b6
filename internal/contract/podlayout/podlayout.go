// Package podlayout says where things are inside a run's pod. The manager builds the pod to match,
// and the agent looks there.
package podlayout

import (
	"crypto/sha256"
	"fmt"
)

// The directories that are volumes.
const (
	// SocketDir and EgressDir are all that the two containers share. Each holds the sockets of one side.
	SocketDir = "/run/gatehouse"
	EgressDir = "/run/gatehouse-egress"
	// InjectDir holds the toolbox and bubblewrap in an image that is not ours.
	InjectDir = "/.gatehouse"
	// CredentialsDir and StateDir are the agent's alone.
	CredentialsDir = "/etc/gatehouse"
	StateDir       = "/var/lib/gatehouse"
	// ConfigMapsDir holds those of the run's workspace, each under its index, for the agent to copy.
	ConfigMapsDir = "/etc/gatehouse-configmaps"
	// ScratchDir is the toolbox's, and holds the sandboxes' /tmp and home.
	ScratchDir = "/scratch"
)

// The workspace of the toolbox that runs git holds these two.
const (
	// GitTree is the run's workspace.
	GitTree = "tree"
	// GitBase keeps the commit that was cloned where no tool can reach it.
	GitBase = "base"
)

// The files in them.
const (
	GitSocket = SocketDir + "/git.sock"
	Socket    = SocketDir + "/toolbox.sock"
	TokenFile = CredentialsDir + "/token"
	CAFile    = CredentialsDir + "/ca.crt"
	// TrustDir holds the cluster's own authorities.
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

// SecretEnv is followed by a key in the names of the variables that hold a Secret as it was at the
// agent's start. They cover a Secret that appeared after the files were written.
func SecretEnv(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("GATEHOUSE_SECRET_%X_", sum[:8])
}

// AgentContainer is the name of the container that runs the agent. Its log holds the run's journal.
const AgentContainer = "agent"

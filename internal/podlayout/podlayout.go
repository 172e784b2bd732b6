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
	// ScratchDir is the toolbox's, and holds the sandboxes' /tmp and home.
	ScratchDir = "/scratch"
)

// The files in them.
const (
	Socket     = SocketDir + "/toolbox.sock"
	TokenFile  = CredentialsDir + "/token"
	CAFile     = CredentialsDir + "/ca.crt"
	APIKeyFile = CredentialsDir + "/api-key"
	// HostCredentialsDir holds the credentials of network rules, and TrustDir the cluster's own authorities.
	HostCredentialsDir = CredentialsDir + "/hosts"
	TrustDir           = CredentialsDir + "/trust"
	TrustFile          = TrustDir + "/ca.crt"
	JournalFile        = StateDir + "/journal.jsonl"
)

// The agent's environment.
const (
	GatewayEnv = "GATEHOUSE_GATEWAY"
	SandboxEnv = "GATEHOUSE_SANDBOX"
	APIKeyEnv  = "GATEHOUSE_API_KEY"
)

// HostCredentialName is the name, in HostCredentialsDir, of one key of a Secret.
func HostCredentialName(secret, key string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(secret+"/"+key)))
}

// Package podlayout says where things are inside a run's pod. The manager builds the pod to match,
// and the agent looks there.
package podlayout

// The directories that are volumes.
const (
	// SocketDir is all that the two containers share.
	SocketDir = "/run/gatehouse"
	// CredentialsDir and StateDir are the agent's alone.
	CredentialsDir = "/etc/gatehouse"
	StateDir       = "/var/lib/gatehouse"
	// ScratchDir is the toolbox's, and holds the sandboxes' /tmp and home.
	ScratchDir = "/scratch"
)

// The files in them.
const (
	Socket      = SocketDir + "/toolbox.sock"
	TokenFile   = CredentialsDir + "/token"
	CAFile      = CredentialsDir + "/ca.crt"
	APIKeyFile  = CredentialsDir + "/api-key"
	JournalFile = StateDir + "/journal.jsonl"
)

// The agent's environment.
const (
	GatewayEnv = "GATEHOUSE_GATEWAY"
	APIKeyEnv  = "GATEHOUSE_API_KEY"
)

// Package gatewayrpc is the contract between a run's agent and the manager's gateway: JSON over TLS,
// authenticated by the pod's projected token. Every request may be repeated safely. Within a version
// fields are only added, as runs that started before an upgrade still have the older agent.
package gatewayrpc

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// The routes. All take POST, and act on the run that owns the caller's pod.
const (
	RouteStart    = "/v1/start"
	RouteSync     = "/v1/sync"
	RouteProgress = "/v1/progress"
	RouteAsk      = "/v1/approvals/ask"
	RouteAwait    = "/v1/approvals/await"
	RouteClaim    = "/v1/approvals/claim"
	RouteSnapshot = "/v1/snapshot"
	RouteReplace  = "/v1/snapshot/replace"
	RouteFinish   = "/v1/finish"
)

const (
	// Audience is the audience of the pod's token. The API server does not accept it.
	Audience = "gatehouse.dev/gateway"
	// AgentHeader carries the id that an agent process makes for itself when it starts.
	AgentHeader = "Gatehouse-Agent"

	// LongPoll is the longest that the gateway delays its answer while nothing changes.
	LongPoll = 10 * time.Second
	// Lease is how long the agent may start calls, counted from when it sent the last Sync that was answered.
	Lease = 30 * time.Second

	// MaxArchive is the size of the largest archive that the gateway stores.
	MaxArchive = 8_000_000
	// MaxArguments is the size, as JSON, of the largest arguments that an Approval can be asked for.
	MaxArguments = 4 << 20
)

// Start is an agent's first request. After it, the gateway serves no other process of that pod.
type Start struct {
	// Sandbox is empty if no sandbox could be started.
	Sandbox v1alpha1.Sandbox `json:"sandbox,omitempty"`
	// Features names the parts of a run's spec that this agent applies, and an older agent would ignore.
	Features []string `json:"features,omitempty"`
}

// FeatureBinaryFiles says that the agent applies workspace.binaryFiles and workspace.fileModes.
const FeatureBinaryFiles = "binaryFiles"

// FeaturePullRequest says that the agent applies outputs.pullRequest.
const FeaturePullRequest = "pullRequest"

// FeatureHarness says that the agent applies harness.
const FeatureHarness = "harness"

// Sync asks for the run's Assignment. The gateway answers when its revision differs from Revision, or after LongPoll.
type Sync struct {
	Revision string `json:"revision,omitempty"`
	// Globs means that the agent reads globs in gating rules. An agent of 0.1.0 takes a glob for a literal name.
	Globs bool `json:"globs,omitempty"`
}

// Assignment is what the agent is to do, and under which policies. Its arrival renews the lease.
// If the agent has this revision already, only Revision is set.
type Assignment struct {
	Revision  string                 `json:"revision"`
	Run       string                 `json:"run,omitempty"`
	Namespace string                 `json:"namespace,omitempty"`
	UID       types.UID              `json:"uid,omitempty"`
	Spec      *v1alpha1.AgentRunSpec `json:"spec,omitempty"`
	// Policies are whole objects as they are stored, so that the agent can decode them strictly.
	Policies []json.RawMessage `json:"policies,omitempty"`
	// Candidates are ToolPolicies in Audit. They are apart from Policies, as they must change nothing.
	Candidates []json.RawMessage `json:"candidates,omitempty"`
	// Hold, if set, is why the agent must pause.
	Hold string `json:"hold,omitempty"`
	// DefaultStore says that the archive goes to the installation's S3 store, by way of the gateway.
	DefaultStore bool `json:"defaultStore,omitempty"`
	// RelaySpans says that spans go to the receiver by way of the gateway, which adds the installation's credentials.
	RelaySpans bool `json:"relaySpans,omitempty"`

	// Creator, CancelledBy and PolicyVersions are for the journal. PolicyVersions describes Policies.
	Creator        string                  `json:"creator,omitempty"`
	CancelledBy    string                  `json:"cancelledBy,omitempty"`
	PolicyVersions []journal.PolicyVersion `json:"policyVersions,omitempty"`

	// JournalBytes is how much of the journal the run's earlier agents have said is on its volume.
	JournalBytes int64 `json:"journalBytes,omitempty"`
	// ModelErrors are the errors that the run's earlier agents have reported. The journal does not hold them.
	ModelErrors v1alpha1.ModelErrors `json:"modelErrors,omitzero"`
	// Snapshot is the run's latest snapshot, if it has one.
	Snapshot *v1alpha1.Snapshot `json:"snapshot,omitempty"`

	// PullRequestBranch is the branch that the run's changes are pushed to, if it has outputs.pullRequest.
	PullRequestBranch string `json:"pullRequestBranch,omitempty"`

	// Injected says what admission webhooks added to the toolbox's environment. It is nil if that is not known.
	Injected *Injected `json:"injected,omitempty"`
}

// Injected names the variables that were added to a container's environment, beyond those of its image. Tools must not see
// them, since clouds pass credentials that way.
type Injected struct {
	Names []string `json:"names,omitempty"`
}

// Progress is the agent's report while the run is in progress.
type Progress struct {
	Usage  v1alpha1.Usage `json:"usage"`
	Commit string         `json:"commit,omitempty"`
	// JournalBytes is how much of the journal is on the volume of a run that has one.
	JournalBytes int64 `json:"journalBytes,omitempty"`
	// VerdictsByRule are the run's totals, as Usage is.
	VerdictsByRule []v1alpha1.RuleVerdicts `json:"verdictsByRule,omitempty"`
	// Waiting is what the agent is waiting for, if anything.
	Waiting Cause `json:"waiting,omitzero"`
	// Warning is recorded as an Event.
	Warning Cause `json:"warning,omitzero"`
	// PullRequest, if set, replaces status.pullRequest.
	PullRequest *v1alpha1.PullRequestStatus `json:"pullRequest,omitempty"`
}

// Cause is a condition's reason and message.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// ApprovalRef identifies one of a run's Approvals.
type ApprovalRef struct {
	// Number counts the run's Approvals from 1.
	Number int `json:"number"`
	// UID is the UID that Ask returned. The gateway does not accept another Approval of the same name.
	UID types.UID `json:"uid"`
	// Nonce identifies the Approval when UID is unknown, because an earlier agent died before it got the answer to Ask.
	Nonce string `json:"nonce,omitempty"`
	// Claimant, if set, is recorded as the claim's holder in place of the agent ID. A later agent that finds the claimant in
	// the journal can repeat the claim, and so run a call that never started.
	Claimant string `json:"claimant,omitempty"`
	// Digest is the digest of the call's arguments. The gateway does not accept an Approval that shows other arguments.
	Digest string `json:"digest"`
}

// Ask is the request to create an Approval.
type Ask struct {
	Number int `json:"number"`
	// Nonce is random. When the Approval already exists, the nonce shows whether an earlier attempt of this request created
	// it, or someone else did.
	Nonce        string        `json:"nonce"`
	CallID       string        `json:"callID"`
	Tool         string        `json:"tool"`
	Args         tool.Args     `json:"args"`
	ResolvedPath string        `json:"resolvedPath,omitempty"`
	Reason       string        `json:"reason"`
	Timeout      time.Duration `json:"timeout"`
	// Question is set for a call of the built-in ask_user.
	Question *v1alpha1.Question `json:"question,omitempty"`

	Preview        string              `json:"preview,omitempty"`
	Rehearsal      *v1alpha1.Rehearsal `json:"rehearsal,omitempty"`
	RunScope       string              `json:"runScope,omitempty"`
	Approvers      *v1alpha1.Approvers `json:"approvers,omitempty"`
	NoSelfApproval bool                `json:"noSelfApproval,omitempty"`

	Rules     []v1alpha1.AskingRule `json:"rules,omitempty"`
	ModelSaid string                `json:"modelSaid,omitempty"`
	// Required is how many different people must approve, if more than one. ApprovedBy are those who have.
	Required   int32    `json:"required,omitempty"`
	ApprovedBy []string `json:"approvedBy,omitempty"`
}

// UnmarshalJSON keeps the digits of large numbers in the arguments.
func (a *Ask) UnmarshalJSON(data []byte) error {
	type plain Ask
	return kubejson.UnmarshalCaseSensitivePreserveInts(data, (*plain)(a))
}

// Answer is the state of an Approval.
type Answer struct {
	Name            string                 `json:"name"`
	UID             types.UID              `json:"uid,omitempty"`
	Phase           v1alpha1.ApprovalPhase `json:"phase"`
	DecidedBy       string                 `json:"decidedBy,omitempty"`
	Comment         string                 `json:"comment,omitempty"`
	Scope           v1alpha1.Scope         `json:"scope,omitempty"`
	EditedArguments json.RawMessage        `json:"editedArguments,omitempty"`
}

// ApprovalDeleted is the phase in an Answer about an Approval that no longer exists.
const ApprovalDeleted v1alpha1.ApprovalPhase = "Deleted"

// Snapshot stores the work so far, in place of any earlier snapshot. The run goes on.
type Snapshot struct {
	// Steps has the same meaning as in the run's status. It is 0 if the agent packed the archive while its pod was stopping.
	Steps int32 `json:"steps,omitempty"`
	// Archive is for the gateway to store. Stored describes an archive that the agent has stored itself.
	Archive []byte                  `json:"archive,omitempty"`
	Stored  *v1alpha1.StoredOutputs `json:"stored,omitempty"`
	Changes *v1alpha1.Changes       `json:"changes,omitempty"`
}

// Finish stores the run's outputs. It ends the run or, if Phase is empty, only this agent's attempt. Without an archive, the
// run keeps its snapshot.
type Finish struct {
	// Phase is empty when the agent leaves a run that has not ended: it is parked or suspended, or the pod
	// is failing under it. The reconciler decides what follows, as only the kubelet knows why a pod fails.
	Phase v1alpha1.RunPhase `json:"phase,omitempty"`
	Cause
	Output       string          `json:"output,omitempty"`
	Usage        v1alpha1.Usage  `json:"usage"`
	Result       json.RawMessage `json:"result,omitempty"`
	Commit       string          `json:"commit,omitempty"`
	JournalBytes int64           `json:"journalBytes,omitempty"`
	// VerdictsByRule is as in Progress.
	VerdictsByRule []v1alpha1.RuleVerdicts `json:"verdictsByRule,omitempty"`
	// Archive is for the gateway to store. Stored describes an archive that the agent has stored itself.
	Archive []byte                  `json:"archive,omitempty"`
	Stored  *v1alpha1.StoredOutputs `json:"stored,omitempty"`
	// Changes lists what the run changed, and which of those changes the archive lacks.
	Changes *v1alpha1.Changes `json:"changes,omitempty"`
	// PullRequest is as in Progress.
	PullRequest *v1alpha1.PullRequestStatus `json:"pullRequest,omitempty"`
}

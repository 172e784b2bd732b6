package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// AgentRunStatus is how far a run has come, and its result.
type AgentRunStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the run.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase sums up the conditions. Succeeded, Failed and Cancelled are final.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// conditions say what the run is doing, or why it is stuck or ended. Finished and Succeeded suit
	// `kubectl wait`; Reconciling and Stalled follow kstatus. All four carry the same reason.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// output is the model's final answer, or its reason for ending the run as NotDone. It is cut at 32 KiB,
	// with control characters escaped. The journal holds it exactly.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Output string `json:"output,omitempty"`

	// result is the answer as JSON, for a run with an outputSchema. It fits that schema.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Result *runtime.RawExtension `json:"result,omitempty"`

	// commit is the one that spec.workspace.git was checked out at, and so the one that the patch applies to.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Commit string `json:"commit,omitempty"`

	// pullRequest says what became of spec.outputs.pullRequest.
	// +optional
	PullRequest *PullRequestStatus `json:"pullRequest,omitempty"`

	// outputs says where the output files and the journal are stored.
	// +optional
	Outputs *StoredOutputs `json:"outputs,omitempty"`

	// recoveredJournal is an archive of the journal alone, saved from the log of a pod whose agent stored no last archive.
	// It is set only beside a snapshot in outputs, and may have later entries than that snapshot.
	// +optional
	RecoveredJournal *StoredOutputs `json:"recoveredJournal,omitempty"`

	// staleConfigMaps held an archive that has been replaced. The manager deletes them, and empties the list.
	// +optional
	// +listType=atomic
	StaleConfigMaps []string `json:"staleConfigMaps,omitempty"`

	// changes counts the files that the run changed, and names what was not kept. It is set with outputs.
	// +optional
	Changes *Changes `json:"changes,omitempty"`

	// usage counts the work done. While the run goes on it may lag by a few seconds.
	// +optional
	Usage Usage `json:"usage,omitzero"`

	// verdictsByRule counts verdicts by the policy and the named rule that gave them, for the first 64
	// such pairs. Like usage, it may lag by a few seconds.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	VerdictsByRule []RuleVerdicts `json:"verdictsByRule,omitempty"`

	// pendingApproval names the Approval that the run is waiting for.
	// +optional
	PendingApproval string `json:"pendingApproval,omitempty"`

	// sandbox is what confines the run's processes. It is set once the pod has proved that it works.
	// +optional
	Sandbox Sandbox `json:"sandbox,omitempty"`

	// attempts counts the pods made for the run.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`

	// restarts counts the pods that were lost. Parking, suspending and leaving a node whose sandbox fails do not count.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// nextAttemptTime is set while the run is between pods. The run gets no new pod before this time.
	// +optional
	NextAttemptTime *metav1.Time `json:"nextAttemptTime,omitempty"`

	// claimName names the PersistentVolumeClaim of a run that has persistence.
	// +optional
	ClaimName string `json:"claimName,omitempty"`

	// journalBytes is how much of the journal is known to be on that volume. A run that finds less there fails.
	// +optional
	JournalBytes int64 `json:"journalBytes,omitempty"`

	// podName is the name of the run's latest pod.
	// +optional
	PodName string `json:"podName,omitempty"`

	// podUID is the UID of that pod. The gateway refuses requests for this run from any other pod.
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`

	// nodeName is the node on which the run's latest agent started.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// failedNodes lists the latest nodes that the run's pods left because their sandbox does not work there. It is
	// cleared when an agent starts.
	// +optional
	// +listType=atomic
	FailedNodes []string `json:"failedNodes,omitempty"`

	// agentID identifies the agent process in that pod that first contacted the gateway. The gateway refuses
	// requests for this run from any other process.
	// +optional
	AgentID string `json:"agentID,omitempty"`

	// startTime is when the run's first agent contacted the gateway.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// completionTime is when the run reached its final phase.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// notified says when each of the chart's named receivers accepted a message about this run. Its keys are RECEIVER/EVENT.
	// +optional
	Notified map[string]metav1.Time `json:"notified,omitempty"`
}

// Usage counts the work of a run.
type Usage struct {
	// turns counts the model's replies.
	// +optional
	Turns int32 `json:"turns"`

	// toolCalls counts the calls that the model made, refused ones included.
	// +optional
	ToolCalls int32 `json:"toolCalls"`

	// unanswered counts the calls that did not run because nobody answered: they needed approval in an
	// unattended run, or their Approval expired or could not be created.
	// +optional
	Unanswered int32 `json:"unanswered"`

	// inputTokens counts the tokens sent to the model, cached ones included.
	// +optional
	InputTokens int64 `json:"inputTokens"`

	// cachedInputTokens counts the input tokens that the provider read from its cache.
	// +optional
	CachedInputTokens int64 `json:"cachedInputTokens"`

	// cacheWriteInputTokens counts the input tokens that the provider wrote to its cache.
	// +optional
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitempty"`

	// outputTokens counts the tokens that the model wrote, its reasoning included.
	// +optional
	OutputTokens int64 `json:"outputTokens"`

	Spending `json:",inline"`

	// verdicts counts what the policies said of the model's calls.
	// +optional
	Verdicts Verdicts `json:"verdicts,omitzero"`

	// modelErrors counts the failed attempts to get a reply, also those that a retry or a fallback made up for.
	// +optional
	ModelErrors ModelErrors `json:"modelErrors,omitzero"`
}

// Verdicts counts calls by their verdict. A call counts again if an edit or a new policy gives it another.
type Verdicts struct {
	// allow counts the calls that needed no approval.
	// +optional
	Allow int32 `json:"allow,omitempty"`

	// approve counts the calls that needed approval, whether they got it or not.
	// +optional
	Approve int32 `json:"approve,omitempty"`

	// block counts the calls that were refused.
	// +optional
	Block int32 `json:"block,omitempty"`
}

// MaxRuleVerdicts is the most entries that a run's verdictsByRule holds.
const MaxRuleVerdicts = 64

// RuleVerdicts counts the verdicts of one rule.
type RuleVerdicts struct {
	// policy is the policy's kind and name, such as ToolPolicy/coding.
	// +required
	Policy string `json:"policy"`

	// rule is the rule's name. It is unset for all else in the policy: rules without a name, and defaults.
	// +optional
	Rule string `json:"rule,omitempty"`

	// audit says that the policy was in Audit. The counts are then of the verdicts that it would have
	// given in place of the real ones.
	// +optional
	Audit bool `json:"audit,omitempty"`

	Verdicts `json:",inline"`
}

// ModelErrors counts the failures of models by their cause.
type ModelErrors struct {
	// unavailable: the server was unreachable, overloaded or rate-limited, or broke off.
	// +optional
	Unavailable int32 `json:"unavailable,omitempty"`

	// keyRefused: the API key was missing or wrong, or may not use the model.
	// +optional
	KeyRefused int32 `json:"keyRefused,omitempty"`

	// quotaSpent: the account was out of credit.
	// +optional
	QuotaSpent int32 `json:"quotaSpent,omitempty"`

	// contextOverflow: the conversation was too long for the model.
	// +optional
	ContextOverflow int32 `json:"contextOverflow,omitempty"`

	// garbledCall: the server could not parse a call of the model's.
	// +optional
	GarbledCall int32 `json:"garbledCall,omitempty"`

	// badRequest: the server refused the request for another reason, such as an unknown model.
	// +optional
	BadRequest int32 `json:"badRequest,omitempty"`
}

// Sandbox is a way to confine processes.
// +kubebuilder:validation:Enum=Bubblewrap;Landlock
type Sandbox string

const (
	// SandboxBubblewrap gives each process fresh namespaces and its own view of the file system.
	SandboxBubblewrap Sandbox = "Bubblewrap"
	// SandboxLandlock has each process restrict itself with Landlock and seccomp.
	SandboxLandlock Sandbox = "Landlock"
)

// RunPhase sums up the state of a run.
// +kubebuilder:validation:Enum=Pending;Running;AwaitingApproval;Suspended;Succeeded;Failed;Cancelled
type RunPhase string

// The phases of a run.
const (
	RunPending          RunPhase = "Pending"
	RunRunning          RunPhase = "Running"
	RunAwaitingApproval RunPhase = "AwaitingApproval"
	RunSuspended        RunPhase = "Suspended"
	RunSucceeded        RunPhase = "Succeeded"
	RunFailed           RunPhase = "Failed"
	RunCancelled        RunPhase = "Cancelled"
)

// Final reports whether a run in this phase has ended.
func (p RunPhase) Final() bool {
	return p == RunSucceeded || p == RunFailed || p == RunCancelled
}

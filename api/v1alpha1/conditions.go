package v1alpha1

// Condition types.
const (
	// ConditionFinished is True once a run has ended, in whatever way.
	ConditionFinished = "Finished"
	// ConditionSucceeded is Unknown until a run has ended.
	ConditionSucceeded = "Succeeded"
	// ConditionReconciling is True while a run or an Approval is in progress.
	ConditionReconciling = "Reconciling"
	// ConditionStuck is present while something keeps a run, a batch or a schedule from going on.
	ConditionStuck = "Stuck"
	// ConditionStalled is True for what has failed, is invalid, or has been stuck for longer than a grace period.
	ConditionStalled = "Stalled"
	// ConditionAgentWaiting is present while a run's agent reports that something holds it up.
	ConditionAgentWaiting = "AgentWaiting"
	// ConditionAgentLeft is present once a pod's agent has said that it has stopped, though the run has not ended.
	ConditionAgentLeft = "AgentLeft"
	// ConditionCancelRequested records when the manager first saw spec.cancel on a started run.
	ConditionCancelRequested = "CancelRequested"
	// ConditionReady is True for a policy that is valid.
	ConditionReady = "Ready"
	// ConditionDecided is True once an Approval is no longer pending. Its reason is the phase.
	ConditionDecided = "Decided"
)

// Reasons of a run that is making progress.
const (
	ReasonPodStarting      = "PodStarting"
	ReasonWorking          = "Working"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonQueued           = "Queued"
	ReasonBatchBusy        = "BatchBusy"
	ReasonParked           = "Parked"
	ReasonSuspending       = "Suspending"
	ReasonSuspended        = "Suspended"
	ReasonRestarting       = "Restarting"
	ReasonCancelling       = "Cancelling"
	ReasonSchedulingGated  = "SchedulingGated"
)

// Reasons of a run that is stuck, and goes on once the cause is mended.
const (
	ReasonPolicyNotFound     = "PolicyNotFound"
	ReasonPolicyInvalid      = "PolicyInvalid"
	ReasonPolicyInAudit      = "PolicyInAudit"
	ReasonSecretNotFound     = "SecretNotFound"
	ReasonSecretKeyNotFound  = "SecretKeyNotFound"
	ReasonConfigMapNotFound  = "ConfigMapNotFound"
	ReasonImagePullFailed    = "ImagePullFailed"
	ReasonQuotaExceeded      = "QuotaExceeded"
	ReasonPodRefused         = "PodRefused"
	ReasonUnschedulable      = "Unschedulable"
	ReasonNodeNotProved      = "NodeNotProved"
	ReasonVolumeRefused      = "VolumeRefused"
	ReasonNodeUnreachable    = "NodeUnreachable"
	ReasonRestored           = "Restored"
	ReasonContainerError     = "ContainerError"
	ReasonGatewayUnreachable = "GatewayUnreachable"

	ReasonServiceAccountNotFound   = "ServiceAccountNotFound"
	ReasonServiceAccountNotAllowed = "ServiceAccountNotAllowed"
	ReasonArchiveBudgetSpent       = "ArchiveBudgetSpent"
)

// Reasons of a run that is stuck, or has failed because the cause could not be or was not mended.
const (
	ReasonAPIKeyRefused      = "APIKeyRefused"
	ReasonModelUnavailable   = "ModelUnavailable"
	ReasonSandboxUnavailable = "SandboxUnavailable"
	ReasonMCPUnavailable     = "MCPUnavailable"
	ReasonGitUnavailable     = "GitUnavailable"
	ReasonOutputsNotStored   = "OutputsNotStored"

	ReasonEarlierRunUnavailable = "EarlierRunUnavailable"

	ReasonForgeUnavailable       = "ForgeUnavailable"
	ReasonForgeRateLimited       = "ForgeRateLimited"
	ReasonForgeCredentialRefused = "ForgeCredentialRefused" //nolint:gosec // This is a reason, not a credential.
)

// Reasons of a run that has ended.
const (
	ReasonCompleted       = "Completed"
	ReasonCancelled       = "Cancelled"
	ReasonNotDone         = "NotDone"
	ReasonUnanswered      = "Unanswered"
	ReasonTurnLimit       = "TurnLimitReached"
	ReasonTokenLimit      = "TokenLimitReached"
	ReasonCostLimit       = "CostLimitReached"
	ReasonCostUnknown     = "CostUnknown"
	ReasonActiveTimeLimit = "ActiveTimeLimitReached"
	ReasonModelError      = "ModelError"
	ReasonModelRefused    = "ModelRefused"
	ReasonModelQuotaSpent = "ModelQuotaSpent"
	ReasonContextOverflow = "ContextOverflow"
	ReasonAnswerTruncated = "AnswerTruncated"
	ReasonAnswerInvalid   = "AnswerInvalid"
	ReasonRepeatedFailure = "RepeatedFailure"
	ReasonVerifyFailed    = "VerifyFailed"
	ReasonOutputsTooLarge = "OutputsTooLarge"
	ReasonWorkspaceFailed = "WorkspaceFailed"
	ReasonAgentError      = "AgentError"
	ReasonOutOfMemory     = "OutOfMemory"
	ReasonPodFailed       = "PodFailed"
	ReasonVolumeLost      = "VolumeLost"
	ReasonVolumeFull      = "VolumeFull"
	ReasonJournalDamaged  = "JournalDamaged"
	ReasonPodLost         = "PodLost"

	ReasonHarnessFailed      = "HarnessFailed"
	ReasonHarnessUnavailable = "HarnessUnavailable"
)

// Reasons of a run that has failed because its change was not published. The patch is kept.
const (
	ReasonPublishingBlocked  = "PublishingBlocked"
	ReasonPublishingRejected = "PublishingRejected"
	ReasonChangeIncomplete   = "ChangeIncomplete"
	ReasonBaseMoved          = "BaseMoved"
	ReasonBranchTaken        = "BranchTaken"
	ReasonBranchProtected    = "BranchProtected"
	ReasonPullRequestClosed  = "PullRequestClosed"
	ReasonPullRequestRefused = "PullRequestRefused"
)

// Reasons of Events about a run that goes on.
const (
	ReasonToolsLeftOut       = "ToolsLeftOut"
	ReasonCheckoutIncomplete = "CheckoutIncomplete"
	ReasonModelFallback      = "ModelFallback"
	ReasonReasoningDropped   = "ReasoningDropped"
	ReasonVolumeNotWritable  = "VolumeNotWritable"
	ReasonCandidatesLeftOut  = "CandidatesLeftOut"
	ReasonAgentTooOld        = "AgentTooOld"
	ReasonHarnessUntested    = "HarnessUntested"

	// ReasonHistoryReadable is no longer reported, as hidden files are taken out of git's history.
	ReasonHistoryReadable = "HistoryReadable"
)

// Reasons of a batch or a schedule, beside those that they share with runs.
const (
	ReasonItemsInvalid  = "ItemsInvalid"
	ReasonItemsFailed   = "ItemsFailed"
	ReasonTooManyFailed = "TooManyFailed"
	ReasonRunRefused    = "RunRefused"
	ReasonScheduled     = "Scheduled"
	ReasonStartMissed   = "StartMissed"
	ReasonStartHeld     = "StartHeld"
)

// Reasons of a request, a batch or a schedule that names an AgentTemplate.
const (
	ReasonTemplateNotFound = "TemplateNotFound"
	ReasonTemplateInvalid  = "TemplateInvalid"
)

// Reasons of a request, beside those that it shares with runs and batches.
const (
	ReasonRunCreated = "RunCreated"
	ReasonRunDeleted = "RunDeleted"
)

// Reasons of a policy.
const (
	ReasonValid   = "Valid"
	ReasonInvalid = "Invalid"
)

package metrics

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// otherReason is the label for an unknown reason. An agent can report any reason, and labels must be bounded.
const otherReason = "Other"

var (
	finalPhases   = []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunFailed, v1alpha1.RunCancelled}
	phases        = append([]v1alpha1.RunPhase{v1alpha1.RunPending, v1alpha1.RunRunning, v1alpha1.RunAwaitingApproval, v1alpha1.RunSuspended}, finalPhases...)
	decidedPhases = []v1alpha1.ApprovalPhase{v1alpha1.ApprovalApproved, v1alpha1.ApprovalRejected, v1alpha1.ApprovalExpired, v1alpha1.ApprovalCancelled}

	// fixableReasons first make a run stuck, and then fail it if nobody fixes the cause.
	fixableReasons = []string{
		v1alpha1.ReasonAPIKeyRefused, v1alpha1.ReasonModelUnavailable, v1alpha1.ReasonSandboxUnavailable,
		v1alpha1.ReasonMCPUnavailable, v1alpha1.ReasonGitUnavailable, v1alpha1.ReasonOutputsNotStored,
		v1alpha1.ReasonForgeUnavailable, v1alpha1.ReasonForgeRateLimited, v1alpha1.ReasonForgeCredentialRefused,
	}
	stuckReasons = append([]string{
		v1alpha1.ReasonPolicyNotFound, v1alpha1.ReasonPolicyInvalid, v1alpha1.ReasonSecretNotFound, v1alpha1.ReasonSecretKeyNotFound,
		v1alpha1.ReasonPolicyInAudit, v1alpha1.ReasonServiceAccountNotFound, v1alpha1.ReasonServiceAccountNotAllowed,
		v1alpha1.ReasonConfigMapNotFound, v1alpha1.ReasonImagePullFailed, v1alpha1.ReasonQuotaExceeded, v1alpha1.ReasonPodRefused,
		v1alpha1.ReasonUnschedulable, v1alpha1.ReasonVolumeRefused, v1alpha1.ReasonNodeUnreachable, v1alpha1.ReasonRestored,
		v1alpha1.ReasonContainerError, v1alpha1.ReasonGatewayUnreachable, v1alpha1.ReasonArchiveBudgetSpent, v1alpha1.ReasonNodeNotProved,
	}, fixableReasons...)
	endReasons = map[v1alpha1.RunPhase][]string{
		v1alpha1.RunSucceeded: {v1alpha1.ReasonCompleted},
		v1alpha1.RunCancelled: {v1alpha1.ReasonCancelled},
		v1alpha1.RunFailed: append([]string{
			v1alpha1.ReasonTurnLimit, v1alpha1.ReasonTokenLimit, v1alpha1.ReasonActiveTimeLimit, v1alpha1.ReasonModelError,
			v1alpha1.ReasonModelRefused, v1alpha1.ReasonModelQuotaSpent, v1alpha1.ReasonContextOverflow, v1alpha1.ReasonAnswerTruncated,
			v1alpha1.ReasonAnswerInvalid, v1alpha1.ReasonRepeatedFailure, v1alpha1.ReasonVerifyFailed, v1alpha1.ReasonOutputsTooLarge,
			v1alpha1.ReasonWorkspaceFailed, v1alpha1.ReasonAgentError, v1alpha1.ReasonOutOfMemory, v1alpha1.ReasonPodFailed,
			v1alpha1.ReasonVolumeLost, v1alpha1.ReasonVolumeFull, v1alpha1.ReasonJournalDamaged, v1alpha1.ReasonPodLost,
			v1alpha1.ReasonCostLimit, v1alpha1.ReasonCostUnknown, v1alpha1.ReasonNotDone, v1alpha1.ReasonUnanswered,
			v1alpha1.ReasonPublishingBlocked, v1alpha1.ReasonPublishingRejected, v1alpha1.ReasonChangeIncomplete, v1alpha1.ReasonBaseMoved,
			v1alpha1.ReasonBranchTaken, v1alpha1.ReasonBranchProtected, v1alpha1.ReasonPullRequestClosed, v1alpha1.ReasonPullRequestRefused,
			v1alpha1.ReasonEarlierRunUnavailable, v1alpha1.ReasonHarnessFailed, v1alpha1.ReasonHarnessUnavailable,
		}, fixableReasons...),
	}
)

// reasonOf returns the run's reason if it is among the known ones, and otherReason otherwise.
func reasonOf(run *v1alpha1.AgentRun, known ...string) string {
	if c := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionSucceeded); c != nil && slices.Contains(known, c.Reason) {
		return c.Reason
	}
	return otherReason
}

package v1alpha1

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// ApprovalRequest is a tool call that waits for a person.
type ApprovalRequest struct {
	// run is the name of the AgentRun that made the call.
	// +required
	Run string `json:"run"`

	// runUID is the UID of that run.
	// +required
	RunUID types.UID `json:"runUID"`

	// callID is the call's id in the run's journal: its turn, and its place in the turn.
	// +required
	CallID string `json:"callID"`

	// tool is the name of the tool.
	// +required
	Tool string `json:"tool"`

	// summary is the gist of the call on one line: its path, or the start of its command or code.
	// +optional
	Summary string `json:"summary,omitempty"`

	// question is set if the model asks a person something with ask_user. Answer it by writing spec.comment.
	// +optional
	Question *Question `json:"question,omitempty"`

	// arguments are exactly what the tool will be given, defaults included, unless exactArguments is set.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	Arguments runtime.RawExtension `json:"arguments"`

	// exactArguments is set if arguments is only a rendering, as the real ones are too large or hold
	// characters that would mislead a reader. It says what differs, and where to read all of them.
	// +optional
	ExactArguments *ExactArguments `json:"exactArguments,omitempty"`

	// argumentsDigest is the checksum of the exact arguments, as sha256:HEX. The call runs only if its
	// arguments still have it.
	// +required
	ArgumentsDigest string `json:"argumentsDigest"`

	// resolvedPath is where the path of a file tool really leads, relative to the workspace, with
	// ".." and symbolic links resolved. If that changes before the call runs, the run asks again.
	// +optional
	ResolvedPath string `json:"resolvedPath,omitempty"`

	// reason names the policy and the rule that asked.
	// +required
	Reason string `json:"reason"`

	// rules are the rules that asked, with their authors' messages.
	// +optional
	// +listType=atomic
	Rules []AskingRule `json:"rules,omitempty"`

	// context says what the run is for, and how it came to this call.
	// +optional
	Context ApprovalContext `json:"context,omitzero"`

	// preview shows what will happen: a unified diff for a write or an edit, and for a command the parts
	// that caused the question. If the file changes before the call runs, the run asks again.
	// +optional
	Preview string `json:"preview,omitempty"`

	// rehearsal is what the process did to a throw-away copy of the workspace, if a policy asks for that.
	// +optional
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`

	// runScope describes the later calls that scope: run would approve too. If it is empty, this call
	// can be approved only once.
	// +optional
	RunScope string `json:"runScope,omitempty"`

	// approvers are the only people who can decide. Unset, anyone who may patch the Approval can.
	// +optional
	Approvers *Approvers `json:"approvers,omitempty"`

	// excludedApprover is the run's creator, if a policy forbids self-approval. They can still reject.
	// +optional
	ExcludedApprover string `json:"excludedApprover,omitempty"`

	// required is how many different people must approve the call, each in an Approval of their own. Unset, one must.
	// +optional
	Required int32 `json:"required,omitempty"`

	// approvedBy lists the people who have already approved this very call. They cannot approve it again, but can reject it.
	// +optional
	// +listType=atomic
	ApprovedBy []string `json:"approvedBy,omitempty"`

	// expiresAt is when the Approval expires, and the call is rejected, unless it is decided.
	// +required
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// AskingRule is a rule of a policy that asked for approval.
type AskingRule struct {
	// policy is the policy's kind and name, such as ToolPolicy/careful.
	// +required
	Policy string `json:"policy"`

	// rule is the rule's name, or else its place in the policy, such as commands.rules[1].
	// +required
	Rule string `json:"rule"`

	// message is the rule's message.
	// +optional
	Message string `json:"message,omitempty"`
}

// ApprovalContext says what a run is for, and how it came to a call.
type ApprovalContext struct {
	// task is the start of the run's prompt.
	// +optional
	Task string `json:"task,omitempty"`

	// requester is the user who created the run, or its batch or schedule.
	// +optional
	Requester string `json:"requester,omitempty"`

	// repository is the URL that the run's workspace was cloned from.
	// +optional
	Repository string `json:"repository,omitempty"`

	// item names the run's batch, and the item that the run works on.
	// +optional
	Item string `json:"item,omitempty"`

	// modelSaid is what the model wrote just before the call. Nothing has checked it.
	// +optional
	ModelSaid string `json:"modelSaid,omitempty"`
}

// ExactArguments locates arguments that an Approval cannot show as they are.
type ExactArguments struct {
	// message says what differs in request.arguments, and how to read the exact ones.
	// +required
	Message string `json:"message"`

	// configMaps hold the arguments as JSON, in order, each a piece under the binaryData key "part".
	// +required
	// +listType=atomic
	ConfigMaps []string `json:"configMaps"`
}

// Rehearsal is what a process did to a throw-away copy of the workspace, with no network. The real
// call may do otherwise.
type Rehearsal struct {
	// completed is false if the rehearsal could not be done or did not get to its end.
	// +required
	Completed bool `json:"completed"`

	// message says that this is a rehearsal, and how it went.
	// +required
	Message string `json:"message"`

	// created lists the paths that it made.
	// +optional
	// +listType=atomic
	Created []string `json:"created,omitempty"`

	// changed lists the paths whose content or mode it changed.
	// +optional
	// +listType=atomic
	Changed []string `json:"changed,omitempty"`

	// deleted lists the paths that it removed.
	// +optional
	// +listType=atomic
	Deleted []string `json:"deleted,omitempty"`
}

// MayDecide returns why a user cannot give a decision on the request, or nil if they can.
func (r *ApprovalRequest) MayDecide(decision Decision, user string, groups []string) error {
	if decision == DecisionApprove && user == r.ExcludedApprover {
		return fmt.Errorf("%s created the run, and a policy forbids self-approval; ask someone else", user)
	}
	if decision == DecisionApprove && slices.Contains(r.ApprovedBy, user) {
		return fmt.Errorf("%s has already approved this call, which needs %d different people; ask someone else", user, r.Required)
	}
	named := r.Approvers
	if named == nil || slices.Contains(named.Users, user) || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(named.Groups, g) }) {
		return nil
	}
	return fmt.Errorf("%s is not an approver of this call; ask one of: %s", user, named)
}

// StillNeeded tells a person who approves the request, with or without an edit, that the call needs more people.
// It returns "" if their approval is the last.
func (r *ApprovalRequest) StillNeeded(edited bool) string {
	count := len(r.ApprovedBy) + 1
	if edited {
		count = 1
	}
	if count >= int(r.Required) {
		return ""
	}
	return fmt.Sprintf("this is approval %d of %d; the call waits for another person, in a new Approval", count, r.Required)
}

// String lists the users, and then the groups.
func (a *Approvers) String() string {
	names := slices.Clone(a.Users)
	for _, group := range a.Groups {
		names = append(names, "group "+group)
	}
	return strings.Join(names, ", ")
}

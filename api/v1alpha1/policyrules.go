package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// WidenAnnotation says why an update drops a key that narrowed a policy of either kind. Admission
// accepts such an update only if it also gives this annotation a new value.
const WidenAnnotation = "gatehouse.dev/widen"

// Every level of a policy preserves unknown fields, and every optional field is nullable. Otherwise
// the API server would drop a misspelt or bare `inside:` before admission could refuse it, and a
// narrow allow would silently become a wide one.

// PolicyRules are the blocks that a ToolPolicy and a ClusterToolPolicy share.
type PolicyRules struct {
	// profile selects the built-in tools that exist; the model is shown no others. readonly has the
	// tools that read; secure adds those that write, and run_python; coding adds run_command; full
	// has them all. Defaults to secure; in a ClusterToolPolicy, to full.
	// +optional
	// +nullable
	Profile Profile `json:"profile,omitempty"`

	// permissions judges tools by their names, and holds the mode.
	// +optional
	// +nullable
	Permissions *Permissions `json:"permissions,omitempty"`

	// gating judges each call by its tool, its path and its arguments. Unset, the mode decides.
	// +optional
	// +nullable
	Gating *Gating `json:"gating,omitempty"`

	// commands judges every program that a call of run_command may start, and its redirects. Where
	// gating applies too, the stricter verdict wins.
	// +optional
	// +nullable
	Commands *Commands `json:"commands,omitempty"`

	// sandbox says what processes may write and cannot read.
	// +optional
	// +nullable
	Sandbox *SandboxRules `json:"sandbox,omitempty"`

	// network lists the hosts that processes and fetch_url may reach. Unset, there are none; in a
	// ClusterToolPolicy, unset restricts nothing.
	// +optional
	// +nullable
	Network *NetworkRules `json:"network,omitempty"`

	// publishing judges the change that a run would push as its pull request. Unset, a person is asked; in a
	// ClusterToolPolicy, unset restricts nothing.
	// +optional
	// +nullable
	Publishing *Publishing `json:"publishing,omitempty"`

	// approvals governs the Approvals that this policy asks for.
	// +optional
	// +nullable
	Approvals *ApprovalRules `json:"approvals,omitempty"`

	// tests are example calls with the verdicts that they must get. A policy that fails one is refused.
	// +optional
	// +nullable
	// +listType=atomic
	Tests []PolicyTest `json:"tests,omitempty"`
}

// Profile is a set of built-in tools.
// +kubebuilder:validation:Enum=readonly;secure;coding;full
type Profile string

// The profiles. Each profile has all the tools of the profiles before it.
const (
	ProfileReadOnly Profile = "readonly"
	ProfileSecure   Profile = "secure"
	ProfileCoding   Profile = "coding"
	ProfileFull     Profile = "full"
)

// Action is what happens to a call.
// +kubebuilder:validation:Enum=allow;approve;block
type Action string

// The actions, in rising strictness.
const (
	ActionAllow   Action = "allow"
	ActionApprove Action = "approve"
	ActionBlock   Action = "block"
)

// Actions returns the actions, in rising strictness.
func Actions() []Action { return []Action{ActionAllow, ActionApprove, ActionBlock} }

// StricterThan reports whether a is stricter than other: block is stricter than approve, and approve than allow.
func (a Action) StricterThan(other Action) bool {
	return slices.Index(Actions(), a) > slices.Index(Actions(), other)
}

// Category is the kind of thing that a tool does.
// +kubebuilder:validation:Enum=read;write;execute;network;mcp;custom
type Category string

// Mode decides the calls that no gating or commands block applies to.
// +kubebuilder:validation:Enum=default;permissive;strict
type Mode string

// The modes.
const (
	ModeDefault    Mode = "default"
	ModePermissive Mode = "permissive"
	ModeStrict     Mode = "strict"
)

// Permissions judges tools by their names. In all of a policy, bash, file_read, file_write, file_edit,
// file_glob and file_grep are other names for run_command, read_file, write_file, edit_file, find_files
// and search_files.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Permissions struct {
	// mode decides where neither gating nor commands gives a verdict: default allows reading and asks for the
	// rest, and permissive allows all. strict asks for every call that is not blocked, whatever the
	// rules allow. Defaults to default; in a ClusterToolPolicy, to permissive.
	// +optional
	// +nullable
	Mode Mode `json:"mode,omitempty"`

	// allow, with allowPrefixes, lists the only tools that exist. It gives no verdict on their calls.
	// +optional
	// +nullable
	// +listType=atomic
	Allow []string `json:"allow,omitzero"`

	// allowPrefixes is like allow, for the tools whose names start with one of these.
	// +optional
	// +nullable
	// +listType=atomic
	AllowPrefixes []string `json:"allowPrefixes,omitzero"`

	// deny lists tools that do not exist, whatever allow says.
	// +optional
	// +nullable
	// +listType=atomic
	Deny []string `json:"deny,omitempty"`

	// denyPrefixes is like deny, for the tools whose names start with one of these.
	// +optional
	// +nullable
	// +listType=atomic
	DenyPrefixes []string `json:"denyPrefixes,omitempty"`

	// approvalRequired lists tools whose calls wait for a person even where a rule allows them.
	// +optional
	// +nullable
	// +listType=atomic
	ApprovalRequired []string `json:"approvalRequired,omitempty"`
}

// Gating judges calls by their tool, their path and their arguments.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Gating struct {
	// default is the action for a call that no rule matches. Unset, permissions.mode decides, as it
	// does without gating. For run_command, a commands block decides in place of the mode.
	// +optional
	// +nullable
	Default Action `json:"default,omitempty"`

	// rules are tried in order; the first that matches gives the action.
	// +optional
	// +nullable
	// +listType=atomic
	Rules []GatingRule `json:"rules,omitempty"`
}

// GatingRule gives an action to the calls that meet all of its conditions.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GatingRule struct {
	// name is what verdicts, Approvals, journals and metrics call the rule, in place of its index. It is
	// unique in the policy, and a label value that is no number, such as no-ci-edits.
	// +optional
	// +nullable
	Name string `json:"name,omitempty"`

	// tools are the exact names of the tools that the rule covers, or SERVER__* for all of an MCP
	// server's. Required, unless categories is given.
	// +optional
	// +nullable
	// +listType=atomic
	Tools []string `json:"tools,omitzero"`

	// categories covers the tools of any of these kinds. With tools, a call must meet both.
	// +optional
	// +nullable
	// +listType=atomic
	Categories []Category `json:"categories,omitzero"`

	// action is allow (run the call), approve (ask a person) or block (refuse).
	// +required
	Action Action `json:"action"`

	// inside matches only a path that is, or lies in, one of these. They are relative to the
	// workspace and compared by whole components; "." is all of it. A path that is missing, absolute
	// or holds ".." is inside none. A path is judged again where it really leads, and the stricter
	// verdict wins. An entry that holds a * is a glob, such as **/*.lock.
	// +optional
	// +nullable
	// +listType=atomic
	Inside []string `json:"inside,omitzero"`

	// outside matches only a path that lies in none of these paths or globs. A path that is missing, absolute or
	// holds ".." is outside all of them, but never matches a rule that allows.
	// +optional
	// +nullable
	// +listType=atomic
	Outside []string `json:"outside,omitzero"`

	// pathArg is the argument that inside and outside look at. Defaults to path.
	// +optional
	// +nullable
	PathArg string `json:"pathArg,omitempty"`

	// path_arg is another spelling of pathArg. Give only one of them.
	// +optional
	// +nullable
	PathArgAlias string `json:"path_arg,omitempty"`

	// when is a CEL condition over tool, args and deps, such as has(args.rows) && args.rows > 1000.
	// If it fails to evaluate, or costs too much, the call is blocked.
	// +optional
	// +nullable
	When string `json:"when,omitempty"`

	// message is what the model is told, in place of the standard text, when the call is refused.
	// If the rule asks for approval, the approver sees it too.
	// +optional
	// +nullable
	Message string `json:"message,omitempty"`
}

// SandboxRules says what processes may touch, beyond what follows from the gating rules.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SandboxRules struct {
	// writable lists the directories that a process may write without approval, beside /tmp and its
	// home. Unset, they are where write_file is allowed without asking. The inside directories of
	// rules that block write_file stay read-only. In a ClusterToolPolicy it grants nothing, and only
	// bounds what a ToolPolicy grants. An entry that holds a * is a glob, and grants its existing matches.
	// +optional
	// +nullable
	// +listType=atomic
	Writable []string `json:"writable,omitzero"`

	// hidden lists globs, relative to the workspace, of what neither a process nor a file tool can
	// read, such as **/.env. A directory is hidden with all that it holds. An entry that starts with !
	// is an exception to those before it in this list, as in .gitignore.
	// +optional
	// +nullable
	// +listType=atomic
	Hidden []string `json:"hidden,omitempty"`

	// backends lists what may confine the run, the preferred one first. Bubblewrap needs a node on
	// which it was proved to work. Landlock needs nothing on the node, and grants less. Defaults to
	// [Bubblewrap, Landlock].
	// +optional
	// +nullable
	// +listType=atomic
	Backends []Sandbox `json:"backends,omitzero"`
}

// ApprovalRules governs the Approvals of a policy.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ApprovalRules struct {
	// timeout is how long an Approval waits before it expires and its call is rejected, such as 90s,
	// 30m or 72h. At least 1s. Defaults to 1h. Of several policies, the shortest holds.
	// +optional
	// +nullable
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// approvers are the only people who can decide the calls that this policy asks about. Each policy
	// that asks and names approvers gets an Approval of its own. Unset, anyone who may patch the
	// Approval can decide.
	// +optional
	// +nullable
	Approvers *Approvers `json:"approvers,omitempty"`

	// required is how many different people must approve the very same call, one Approval after another.
	// From 1 to 10. Defaults to 1. With approvers, it counts those people, for the calls that this policy
	// asks about. Without, it holds whichever policy asks. Of several numbers, the highest holds.
	// +optional
	// +nullable
	Required *int32 `json:"required,omitempty"`

	// allowSelfApproval, if false, keeps the creator of a run from approving any of its calls,
	// whichever policy asks. Defaults to true.
	// +optional
	// +nullable
	AllowSelfApproval *bool `json:"allowSelfApproval,omitempty"`

	// rehearse runs a process that needs approval on a throw-away copy of the workspace first, and
	// lists on the Approval the files that it would create, change and delete. Defaults to false.
	// +optional
	// +nullable
	Rehearse bool `json:"rehearse,omitempty"`
}

// Approvers names people as the API server authenticates them. Being in either list is enough.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Approvers struct {
	// users are exact user names, such as alice@example.com or system:serviceaccount:ci:bot.
	// +optional
	// +nullable
	// +listType=atomic
	Users []string `json:"users,omitzero"`

	// groups are exact group names.
	// +optional
	// +nullable
	// +listType=atomic
	Groups []string `json:"groups,omitzero"`
}

// PolicyTest is an example call and the verdict that it must get.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PolicyTest struct {
	// tool is the name of the tool, which need not exist.
	// +required
	Tool string `json:"tool"`

	// args are the call's arguments. They are not validated, so give only those that matter.
	// +optional
	// +nullable
	// +kubebuilder:pruning:PreserveUnknownFields
	Args *runtime.RawExtension `json:"args,omitempty"`

	// deps stands for the run's deps.
	// +optional
	// +nullable
	// +kubebuilder:pruning:PreserveUnknownFields
	Deps *runtime.RawExtension `json:"deps,omitempty"`

	// unattended judges the call as in an unattended run.
	// +optional
	// +nullable
	Unattended bool `json:"unattended,omitempty"`

	// expect is the verdict that the call must get.
	// +required
	Expect Action `json:"expect"`
}

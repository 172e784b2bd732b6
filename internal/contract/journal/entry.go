// Package journal is the append-only record of a run, in JSON Lines. It is the state of the
// conversation, the audit trail and the agent's log.
package journal

import (
	"encoding/json"
	"time"
)

// Version is the format's version. Within a version, types and fields are only added.
const Version = 1

// Type says what an entry records, and so which of its fields are set.
type Type string

// The types of entry.
const (
	// Start is the first entry. It has Run, Creator, Repository, Policies, Unattended, Model, Harness, Sandbox, Instructions, and the prompt as Text.
	Start Type = "start"
	// Policy says that the run's policies have changed. It has Policies, which lists all that now apply.
	Policy Type = "policy"
	// Workspace says that the workspace has been filled. For git it has Commit, and Text names what the checkout lacks.
	// In a follow-up, Text also says what has changed since the earlier run.
	Workspace Type = "workspace"
	// Continue follows the Earlier entries of a follow-up, once its sources are in place. It has the earlier run's name as Run,
	// the prompt as Text, Commit, Continued, what the checkout lacks as Reason, and the earlier runs' change to the deps as Patch.
	Continue Type = "continue"
	// Earlier holds, as Earlier, an entry of the conversation that a follow-up continues. It records no work of this run.
	Earlier Type = "earlier"
	// Instructions records the read of AGENTS.md or CLAUDE.md. It has Path, the content as Text, and the verdict as
	// Action, Rule, Reason and Audit. Text is empty if the file was not read. With IsError, Reason is the read's error.
	Instructions Type = "instructions"
	// Window records the context window that a model's server reports. It has Model, Window, and the source as Text.
	Window Type = "window"
	// DropReasoning removes the reasoning from earlier turns, as the server refuses it. It has Model, and the server's error as Text.
	DropReasoning Type = "dropReasoning"
	// Turn is a reply of the model. It has Turn, Model, Text, Calls, Reasoning, Truncated, Refused, Usage and Cost.
	// Its Reason is Aside, or empty.
	Turn Type = "turn"
	// Harness records something about the run's harness. It has one of the Reasons below, and Text.
	Harness Type = "harness"
	// Notice is a message from Gatehouse to the model. It has Text, and a Reason if repeats of the notice can end the run.
	Notice Type = "notice"
	// Compaction shortens later requests to the model. It has Compaction, and Text summarizes the dropped turns.
	Compaction Type = "compaction"
	// Overflow lowers the current model's context window after a request was too long. It has Model, Window and Text.
	Overflow Type = "overflow"
	// Fallback switches to another model. Model and ModelIndex name the new model, and Reason and Text say why.
	Fallback Type = "fallback"
	// Call is the first entry of a call. It has Call, Tool, and the arguments as Text, unless a Turn or Verify entry has them.
	// Journals of release 0.1.0 have no Call entries.
	Call Type = "call"
	// Verdict is the policy's decision on a call. It has Call, Tool, Action, Rule, Reason, Path, Symlinks and Audit.
	Verdict Type = "verdict"
	// Approval is a question to a person, or the answer. It has Call, Approval, Phase, DecidedBy, Scope, the comment
	// as Text, and any edited Arguments. Reason says that an earlier approval covers the call, why the scope was
	// reduced to once, or why the approval is Void. Tool is set only for a question of ask_user.
	Approval Type = "approval"
	// Rehearsal is written before a call runs on a temporary copy of the workspace. It has Call, Tool and Digest.
	Rehearsal Type = "rehearsal"
	// Intent is on disk before a call runs. It has Call, Tool, Digest, and Approval if the call was approved.
	Intent Type = "intent"
	// Result is what the model is told of a call, whether or not the call ran. It has Call, Text, IsError, Whole and Patch.
	// The Intent and the Result of a publication also have Tool, and the answer as State.
	Result Type = "result"
	// Connection records an attempt to connect through the proxy. It has Connection, and Call if a call made the attempt.
	Connection Type = "connection"
	// Deps is a custom tool's change to the run's deps. It has Call, and a JSON merge patch as Patch.
	Deps Type = "deps"
	// Verify announces the call that runs spec.verify.command. It has Call, and the command as Text.
	Verify Type = "verify"
	// Checkpoint saves the state of a call's approvals for a later pod. It has Call and State.
	Checkpoint Type = "checkpoint"
	// Target says where the run's changes are to be published. It has Publication, with Base and Branch.
	Target Type = "target"
	// Proposal announces the call that asks to publish a tree. It has Call, Publication, and the workspace's tree as Digest.
	Proposal Type = "proposal"
	// Commit is on disk before a commit is pushed. It has Call, Commit, Publication, and the commit's message as Text.
	Commit Type = "commit"
	// Push says that the forge has a commit on the pull request's branch. It has Call and Commit, and Text says how far the base is ahead.
	Push Type = "push"
	// PullRequestResult says what became of the pull request. It has the state as Phase, the message as Text, Commit and Publication.
	// It has Call once the pull request has that proposal's commit and description.
	PullRequestResult Type = "pullRequest"
	// Leave says that the agent gave up its pod, with Reason and Text. Resume says that a new pod took over, with Sandbox.
	Leave  Type = "leave"
	Resume Type = "resume"
	// End is the last entry. It has Phase, Reason, Text and CancelledBy. Phase is empty if the pod was lost before the run ended.
	// If the journal could not be stored, the pod's log has a second End that corrects the first.
	End Type = "end"
	// Cut appears only in a stored journal. Text says what was removed to make the journal fit its store.
	Cut Type = "cut"
)

// Void is the Phase of an approval that no longer counts, as what the person was shown has changed.
const Void = "Void"

// The Reasons of a Notice.
const (
	AnswerCut         = "AnswerCut"
	AnswerInvalid     = "AnswerInvalid"
	AnswerUnconfirmed = "AnswerUnconfirmed"
	CallGarbled       = "CallGarbled"
	CallRepeated      = "CallRepeated"
	WorkNotKept       = "WorkNotKept"
)

// The Reasons of a Harness entry.
const (
	// HarnessVersion has, as Text, what the program says its version is.
	HarnessVersion = "Version"
	// HarnessSession has, as Text, the ID of a session that began after Turn.
	HarnessSession = "Session"
	// HarnessSessionLost says, as Text, why the session cannot be resumed.
	HarnessSessionLost = "SessionLost"
	// HarnessFinished says that the harness ended in good order after Turn.
	HarnessFinished = "Finished"
	// HarnessRefused says, as Text, why a request of the harness was refused.
	HarnessRefused = "Refused"
)

// Aside is the Reason of a Turn that a harness asked for its own ends, such as a summary. It is never the answer.
const Aside = "Aside"

// Interrupted is the Reason of a Result for a call that started, and whose real result was lost.
const Interrupted = "Interrupted"

// The other Reasons of a Result.
const (
	// Unanswered marks a call that needed approval, and that nobody decided.
	Unanswered = "Unanswered"
	// NotDone marks the call by which the model ended the run. Text is then the model's reason.
	NotDone = "NotDone"
)

// Entry is one line of a journal.
type Entry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Type    Type      `json:"type"`

	Run          string `json:"run,omitempty"`
	Model        string `json:"model,omitempty"`
	Harness      string `json:"harness,omitempty"`
	Sandbox      string `json:"sandbox,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	Commit       string `json:"commit,omitempty"`
	Unattended   bool   `json:"unattended,omitempty"`

	Creator     string          `json:"creator,omitempty"`
	Repository  string          `json:"repository,omitempty"`
	Policies    []PolicyVersion `json:"policies,omitempty"`
	CancelledBy string          `json:"cancelledBy,omitempty"`

	Turn int `json:"turn,omitempty"`
	// Call is the id of the call that the entry is about.
	Call      string `json:"call,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Action    string `json:"action,omitempty"`
	Rule      string `json:"rule,omitempty"`
	Approval  string `json:"approval,omitempty"`
	Phase     string `json:"phase,omitempty"`
	DecidedBy string `json:"decidedBy,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Path      string `json:"path,omitempty"`
	Digest    string `json:"digest,omitempty"`
	IsError   bool   `json:"isError,omitempty"`
	Text      string `json:"text,omitempty"`
	// Whole is the output of a call, where Text has only a part of it.
	Whole string `json:"whole,omitempty"`

	Connection *Link           `json:"connection,omitempty"`
	Scope      string          `json:"scope,omitempty"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	Audit      []string        `json:"audit,omitempty"`
	Patch      json.RawMessage `json:"patch,omitempty"`
	Symlinks   []Symlink       `json:"symlinks,omitempty"`

	Publication Publication `json:"publication,omitzero"`

	Calls     []ToolCall      `json:"calls,omitempty"`
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	Truncated bool            `json:"truncated,omitempty"`
	Refused   bool            `json:"refused,omitempty"`
	Usage     Usage           `json:"usage,omitzero"`
	// Cost is in US dollars. It is empty if it is unknown.
	Cost string `json:"cost,omitempty"`

	// ModelIndex is 0 for the run's model, and counts its fallbacks from 1.
	ModelIndex int    `json:"modelIndex,omitempty"`
	Window     int64  `json:"window,omitempty"`
	Compaction Shrink `json:"compaction,omitzero"`

	Earlier   *Entry       `json:"earlier,omitempty"`
	Continued *PullRequest `json:"continued,omitempty"`

	// ActiveMillis is the active time that a run with persistence has used so far.
	ActiveMillis int64           `json:"activeMillis,omitempty"`
	State        json.RawMessage `json:"state,omitempty"`
}

// PolicyVersion identifies the rules that a policy had at some time.
type PolicyVersion struct {
	// Policy is the kind and the name, such as ToolPolicy/coding.
	Policy     string `json:"policy"`
	Generation int64  `json:"generation"`
	// Digest tells apart policies that were deleted and created again, whose generations start anew.
	Digest string `json:"digest"`
}

// Publication describes a change on its way to a pull request.
type Publication struct {
	Base   string `json:"base,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Parent is the commit that the change is made on, and Tree is the git tree that results.
	Parent string `json:"parent,omitempty"`
	Tree   string `json:"tree,omitempty"`
	// Time is the commit's time, in seconds since 1970. Entries is how many entries of the journal its digest covers.
	Time    int64 `json:"time,omitempty"`
	Entries int   `json:"entries,omitempty"`
	// URL and Number identify the pull request.
	URL    string `json:"url,omitempty"`
	Number int64  `json:"number,omitempty"`
	// Latest is the highest number of a pull request that the branch had before the commit.
	Latest int64 `json:"latest,omitempty"`
}

// Symlink says that the path Name led to the path Target when a call was judged. Target is empty if it was outside the workspace.
type Symlink struct {
	Name   string `json:"name"`
	Target string `json:"target,omitempty"`
	// Protected says that the call reached the target, and that a policy has rules for the name. Otherwise the call used the name.
	Protected bool `json:"protected,omitempty"`
}

// Shrink describes how a compaction shortens the conversation.
type Shrink struct {
	// Dropped is the last turn that is left out.
	Dropped int `json:"dropped,omitempty"`
	// Stubbed is the last turn whose long texts are replaced by short stubs.
	Stubbed int `json:"stubbed,omitempty"`
	// Limit, if set, is the length in bytes to which the texts of later turns are cut.
	Limit int `json:"limit,omitempty"`
	// Instructions, if set, is the length in bytes to which the workspace's instructions are cut.
	Instructions int `json:"instructions,omitempty"`
	// Reasoning counts the turns whose reasoning is no longer sent.
	Reasoning int `json:"reasoning,omitempty"`
	// Before and After are estimates of the request's tokens.
	Before int64 `json:"before"`
	After  int64 `json:"after"`
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	// ID is TURN.N, where N counts the turn's calls from 1.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is what the model wrote, which need not be valid JSON.
	Arguments string `json:"arguments"`
	// Extra is opaque data that the provider needs to get back with the call.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Link is a connection through the proxy.
type Link struct {
	Host string `json:"host,omitempty"`
	Port int    `json:"port,omitempty"`
	// Address is the IP address that the proxy dialled, if any.
	Address string `json:"address,omitempty"`
	// Refused says why the connection was refused, or could not be made.
	Refused string `json:"refused,omitempty"`
	// Credential says that the proxy added a credential.
	Credential bool `json:"credential,omitempty"`
	// Sent and Received count bytes.
	Sent     int64 `json:"sent,omitempty"`
	Received int64 `json:"received,omitempty"`
	// Omitted counts the connections of a call that were too many to list. If Omitted is set, no other field is.
	Omitted int `json:"omitted,omitempty"`
}

// Usage counts the tokens of one turn.
type Usage struct {
	InputTokens           int64 `json:"inputTokens"`
	CachedInputTokens     int64 `json:"cachedInputTokens"`
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitempty"`
	OutputTokens          int64 `json:"outputTokens"`
}

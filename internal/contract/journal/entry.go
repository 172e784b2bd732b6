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
	// Start opens a journal: Run, Model, Sandbox, Instructions, and the prompt as Text.
	Start Type = "start"
	// Workspace says that the workspace has been filled: Commit, for a git workspace, and as Text what its checkout lacks.
	Workspace Type = "workspace"
	// Instructions is the workspace's AGENTS.md or CLAUDE.md: Path, the verdict on reading it as Action, Rule, Reason
	// and Audit, and its content as Text. Without Text it was left out; with IsError, Reason says why it could not be read.
	Instructions Type = "instructions"
	// Window is the context window that a model's server states: Model, Window, and its source as Text.
	Window Type = "window"
	// DropReasoning takes the reasoning from the turns so far, as the server refuses it: Model, and its words as Text.
	DropReasoning Type = "dropReasoning"
	// Turn is a reply of the model: Turn, Model, Text, Calls, Reasoning, Truncated, Refused, Usage, Cost.
	Turn Type = "turn"
	// Notice is something that Gatehouse told the model between turns: Text, and a Reason if it counts towards a bound.
	Notice Type = "notice"
	// Compaction shortens what the model is sent from now on: Compaction, and as Text the digest of the turns left out.
	Compaction Type = "compaction"
	// Overflow lowers the context window of the current model, whose server refused a request: Model, Window, Text.
	Overflow Type = "overflow"
	// Fallback changes the model: Model and ModelIndex are the new one, Reason and Text say why.
	Fallback Type = "fallback"
	// Call opens a call: Call, Tool, and its arguments as Text, unless a Turn or a Verify entry has given them.
	// The journals of 0.1.0 lack it, and name their calls only in those two.
	Call Type = "call"
	// Verdict is the policy's decision: Call, Tool, Action, Rule, Reason, Path, Audit.
	Verdict Type = "verdict"
	// Approval is a question or its answer: Call, Approval, Phase, DecidedBy, Scope, the comment as
	// Text, and edited arguments as Arguments. A Reason says that an earlier approval covers the call,
	// why one for the run counts once, or why one is Void.
	Approval Type = "approval"
	// Rehearsal is on disk before a call runs on a throw-away copy of the workspace: Call, Tool, Digest.
	Rehearsal Type = "rehearsal"
	// Intent is on disk before a call runs: Call, Tool, Digest, and the Approval if it has one.
	Intent Type = "intent"
	// Result is what the model is told of a call, whether it ran or not: Call, Text, IsError, Whole, and the Patch that it made.
	Result Type = "result"
	// Connection is one that a call made or was refused: Call, Connection.
	Connection Type = "connection"
	// Deps is a custom tool's change to the run's deps: Call, and a JSON merge patch as Patch.
	Deps Type = "deps"
	// Verify is a run of spec.verify.command, whose other entries are those of a call: Call, and the command as Text.
	Verify Type = "verify"
	// Checkpoint is what a later pod needs to go on with a call's approvals: Call, State.
	Checkpoint Type = "checkpoint"
	// Leave says that the agent gave up its pod, and Resume that a new pod went on: Reason and Text; Sandbox.
	Leave  Type = "leave"
	Resume Type = "resume"
	// End closes a journal: Phase, Reason, Text. With no Phase, the pod failed under the agent.
	// In the log, a second End corrects the first if the journal could not be stored.
	End Type = "end"
	// Cut, in a stored journal, says in Text what was left out to make it fit.
	Cut Type = "cut"
)

// Void is the Phase of an approval that no longer counts, as what the person was shown has changed.
const Void = "Void"

// The Reasons of a Notice.
const (
	AnswerCut     = "AnswerCut"
	AnswerInvalid = "AnswerInvalid"
	CallGarbled   = "CallGarbled"
	CallRepeated  = "CallRepeated"
	WorkNotKept   = "WorkNotKept"
)

// Interrupted is the Reason of a Result that stands in for one that was lost with its process.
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
	Sandbox      string `json:"sandbox,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	Commit       string `json:"commit,omitempty"`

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

	// ActiveMillis is the active time that a run with persistence has used so far.
	ActiveMillis int64           `json:"activeMillis,omitempty"`
	State        json.RawMessage `json:"state,omitempty"`
}

// Shrink is what a compaction does to the conversation.
type Shrink struct {
	// Dropped is the last turn that is left out.
	Dropped int `json:"dropped,omitempty"`
	// Stubbed is the last turn of whose long texts only stubs remain.
	Stubbed int `json:"stubbed,omitempty"`
	// Limit, if set, is the bytes to which the texts of the later turns are cut.
	Limit int `json:"limit,omitempty"`
	// Instructions, if set, is the bytes to which the workspace's instructions are cut.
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
	// Extra is what the provider wants to be given back with the call.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Link is a connection through the proxy.
type Link struct {
	Host string `json:"host,omitempty"`
	Port int    `json:"port,omitempty"`
	// Address is the IP address that was dialled, if one was.
	Address string `json:"address,omitempty"`
	// Refused says why the connection was refused, or could not be made.
	Refused string `json:"refused,omitempty"`
	// Credential says that one was sent.
	Credential bool `json:"credential,omitempty"`
	// Sent and Received count bytes.
	Sent     int64 `json:"sent,omitempty"`
	Received int64 `json:"received,omitempty"`
	// Omitted, alone, counts the connections of a call that were too many to list.
	Omitted int `json:"omitted,omitempty"`
}

// Usage counts the tokens of one turn.
type Usage struct {
	InputTokens           int64 `json:"inputTokens"`
	CachedInputTokens     int64 `json:"cachedInputTokens"`
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitempty"`
	OutputTokens          int64 `json:"outputTokens"`
}

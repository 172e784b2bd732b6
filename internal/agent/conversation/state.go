package conversation

import (
	"slices"
	"strconv"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Step says where the latest turn stands.
type Step int

// The steps.
const (
	// Asking means that the next step is a request to the model.
	Asking Step = iota
	// Calling means that calls have no result yet.
	Calling
	// Refused means that the model declined to go on.
	Refused
	// AnswerCut means that an answer hit the token limit, and the model has not been told.
	AnswerCut
	// Answered means that an answer has been given and not checked.
	Answered
	// Verifying means that the verification of an answer has begun, and has no result.
	Verifying
	// Verified means that the answer passed its verification.
	Verified
	// NotDone means that the model has reported that it cannot do the task.
	NotDone
)

// State is all that a run's next step depends on.
type State struct {
	Step Step
	// Instructed says that the workspace's AGENTS.md or CLAUDE.md has been read.
	Instructed bool
	// Model is the index of the current model among the run's models.
	Model int
	// Turn and Text are the number and the text of the latest turn.
	Turn int
	Text string
	// EarlierTurns is the number of the last turn of the runs that this one continues.
	EarlierTurns int

	// Open are the calls that have no result, in order.
	Open []journal.ToolCall
	// CutCall is the id of the call that the token limit may have cut.
	CutCall string
	// Repeat is a call that the latest turn repeated. It is cleared once the model has been warned.
	Repeat Repeat

	// WhyNotDone is the model's reason, once it has reported that it cannot do the task.
	WhyNotDone string
	// Written are the paths that the file tools have written, and UnansweredWrites those that they
	// did not write because nobody answered. Both are clean, and relative to the workspace.
	Written, UnansweredWrites []string
	// UnansweredCommands are the commands that did not run because nobody answered, and have not run since.
	UnansweredCommands []string

	// CutAnswers and GarbledCalls count consecutive cut answers and unparsable calls. InvalidAnswers counts the
	// answers that were sent back since the last verification.
	CutAnswers, GarbledCalls, InvalidAnswers int
	// FailedVerifications counts over the whole run. VerifyOutput is the output of the latest failure.
	FailedVerifications int
	VerifyOutput        string
	// Warnings counts the answers that were sent back because some work would not be kept. Warning is the latest such message.
	Warnings int
	Warning  string
}

// State returns where the conversation stands.
func (c *Conversation) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.state
	s.Open, s.Written, s.UnansweredWrites = slices.Clone(s.Open), slices.Clone(s.Written), slices.Clone(s.UnansweredWrites)
	s.UnansweredCommands = slices.Clone(s.UnansweredCommands)
	return s
}

// VerifyID is the call id of the verification of a turn's answer.
func VerifyID(turn int) string { return strconv.Itoa(turn) + ".verify" }

// Package conversation holds the state of a run's dialogue with its model: the messages to send, and the next step.
// The state follows only from the journal's entries, so a new pod that replays them continues where the last pod stopped.
package conversation

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Conversation is safe for concurrent use. Its zero value has seen no entry.
type Conversation struct {
	mu          sync.Mutex
	history     history
	calibration calibration
	state       State
	repeats     repeats
	// command is the command of the latest verification.
	command string
	// forcedWindows has the context windows that servers have forced, by the model's index.
	forcedWindows map[int]int64
}

// Apply takes in the journal's next entry. The results of one turn may come in any order.
func (c *Conversation) Apply(e journal.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e = e.Unwrapped()
	e.Text = asJournalled(e.Text)
	switch e.Type {
	case journal.Continue:
		c.applyContinue(e.Text)
	case journal.Start:
		c.history.prompt = e.Text
	case journal.Workspace:
		c.history.checkout = e.Text
	case journal.Instructions:
		c.state.Instructed = e.Text != ""
		c.history.instructions = instructions{file: e.Path, text: e.Text, limit: maxInstructions}
	case journal.DropReasoning:
		c.history.dropReasoning()
	case journal.Turn:
		c.applyTurn(e)
	case journal.Verify:
		c.command = e.Text
		c.state.Step, c.state.InvalidAnswers = Verifying, 0
	case journal.Result:
		c.applyResult(e)
	case journal.Notice:
		c.applyNotice(e)
	case journal.Compaction:
		c.history = c.history.compacted(e.Compaction, e.Text)
	case journal.Overflow:
		if c.forcedWindows == nil {
			c.forcedWindows = map[int]int64{}
		}
		c.forcedWindows[c.state.Model] = e.Window
	case journal.Fallback:
		c.state.Model, c.state.GarbledCalls, c.calibration = e.ModelIndex, 0, calibration{}
	}
}

// asJournalled replaces invalid bytes as JSON does, so that an entry is the same when it is read back.
func asJournalled(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

func (c *Conversation) applyTurn(e journal.Entry) {
	if e.Reason == journal.Aside {
		c.state.Turn = e.Turn
		return
	}
	if e.Usage.InputTokens > 0 {
		c.calibration = calibration{reported: e.Usage.InputTokens, estimated: c.history.tokens()}
	}

	reply := model.Message{Role: model.Assistant, Text: e.Text, Reasoning: e.Reasoning}
	for _, call := range e.Calls {
		call.Arguments = asJournalled(call.Arguments)
		reply.Calls = append(reply.Calls, model.Call(call))
	}
	c.state.Turn, c.state.Text, c.state.Open = e.Turn, e.Text, slices.Clone(e.Calls)
	c.state.GarbledCalls, c.state.Repeat, c.state.CutCall = 0, Repeat{}, ""
	c.add(strconv.Itoa(e.Turn), reply)
	// Each result gets its message now, so that results are in the order of the calls, whenever they arrive.
	for _, call := range e.Calls {
		c.add(call.ID, model.Message{Role: model.ToolResult, CallID: call.ID})
	}

	switch {
	case e.Refused:
		c.state.Step = Refused
	case len(e.Calls) > 0:
		c.state.Step, c.state.CutAnswers = Calling, 0
		if e.Truncated {
			c.state.CutCall = e.Calls[len(e.Calls)-1].ID
		}
	case e.Truncated:
		c.state.Step = AnswerCut
		c.state.CutAnswers++
	default:
		c.state.Step, c.state.CutAnswers = Answered, 0
	}
}

func (c *Conversation) applyResult(e journal.Entry) {
	if e.Call == VerifyID(c.state.Turn) {
		c.applyVerified(e)
		return
	}
	open := slices.IndexFunc(c.state.Open, func(call journal.ToolCall) bool { return call.ID == e.Call })
	if open < 0 {
		return
	}
	c.repeats.add(c.state.Open[open], e)
	c.trackWork(c.state.Open[open], e)
	if e.Reason == journal.NotDone {
		c.state.WhyNotDone = e.Text
	}
	c.state.Open = slices.Delete(c.state.Open, open, open+1)
	for i, m := range slices.Backward(c.history.messages) {
		if m.ref == e.Call {
			c.history.messages[i].Text, c.history.messages[i].IsError = ResultText(e), e.IsError
			break
		}
	}
	switch {
	case len(c.state.Open) > 0:
	case c.state.WhyNotDone != "":
		c.state.Step = NotDone
	default:
		c.state.Step, c.state.Repeat = Asking, c.repeats.endTurn()
	}
}

// ResultText returns a result as the model reads it.
func ResultText(result journal.Entry) string {
	if result.Whole == "" {
		return result.Text
	}
	return fmt.Sprintf("%s\n[For what was cut, use read_turn with ref %q and full: true.]", result.Text, result.Call)
}

func (c *Conversation) applyVerified(e journal.Entry) {
	if !e.IsError {
		c.state.Step = Verified
		return
	}
	c.state.Step = Asking
	advice := "It did not finish, through no fault of yours. Answer again."
	if e.Reason != journal.Interrupted {
		c.state.FailedVerifications, c.state.VerifyOutput = c.state.FailedVerifications+1, e.Text
		advice = "It failed. Mend the work, and then answer again."
	}
	c.add(e.Call, model.Message{Role: model.User, Text: fmt.Sprintf("Your work was checked with the command: %s\n\n%s\n\n%s", c.command, ResultText(e), advice)})
}

func (c *Conversation) applyNotice(e journal.Entry) {
	c.add(strconv.Itoa(c.state.Turn), model.Message{Role: model.User, Text: e.Text})
	switch e.Reason {
	case journal.AnswerCut, journal.AnswerUnconfirmed:
		c.state.Step = Asking
	case journal.AnswerInvalid:
		c.state.Step = Asking
		c.state.InvalidAnswers++
	case journal.WorkNotKept:
		c.state.Step, c.state.Warning = Asking, e.Text
		c.state.Warnings++
	case journal.CallGarbled:
		c.state.GarbledCalls++
	case journal.CallRepeated:
		c.state.Repeat = Repeat{}
	}
}

func (c *Conversation) add(ref string, m model.Message) {
	c.history.messages = append(c.history.messages, message{Message: m, turn: c.state.Turn, ref: ref})
}

// Messages returns what the model is sent.
func (c *Conversation) Messages() []model.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history.render()
}

package recorded

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// A run's calls are held back up to these limits, as a later verdict may be the first to name the run's policy, or to show
// that the run was unattended.
const (
	maxHeldCalls = 1000
	maxHeldBytes = 8 << 20
)

// maxGaps is how many gaps a Reader describes.
const maxGaps = 20

// Reader turns the entries of journals into calls.
type Reader struct {
	// Visit is given each call. An error from it ends the read.
	Visit func(*Call) error
	// Totals say what has been read so far.
	Totals Totals

	// given is what the caller knows of the journals that are being read.
	given Run
	current
	// readUntil has the time of the last entry of each run, so that a second copy of a journal adds no call twice.
	readUntil map[runKey]time.Time
}

// Totals counts the journals that were read.
type Totals struct {
	Runs int `json:"runs"`
	// Repeated counts the calls that were left out, as another copy of their journal had them.
	Repeated int `json:"repeated,omitempty"`
	// Incomplete counts the journals that lack some calls. Gaps describes the first of them.
	Incomplete int      `json:"incomplete,omitempty"`
	Gaps       []string `json:"gaps,omitempty"`
}

type runKey struct {
	name  string
	start int64
}

// current is the state of the journal that is being read.
type current struct {
	run *Run
	key runKey
	// last is the time of the latest entry.
	last        time.Time
	deps        map[string]any
	cut, hasGap bool
	ended       bool
	open        map[string]*openCall
	opened      int
	held        []*Call
	heldBytes   int
}

// openCall is a call that has no result yet.
type openCall struct {
	// Call has the latest arguments. replaced are the calls that people edited.
	*Call
	replaced []*Call
	order    int
	asked    bool
	// lastApproved names the latest Approval that a person approved.
	lastApproved string
}

// Begin starts on a source of entries, with what is known of its runs. Name is for entries that follow no start entry.
func (r *Reader) Begin(known Run) { r.given = known }

// NoteGap records that some calls of a run cannot be read.
func (r *Reader) NoteGap(run, why string) {
	r.Totals.Incomplete++
	if len(r.Totals.Gaps) < maxGaps {
		r.Totals.Gaps = append(r.Totals.Gaps, run+": "+why)
	}
}

func (r *Reader) noteGap(why string) {
	if !r.hasGap {
		r.hasGap = true
		r.NoteGap(r.run.Name, why)
	}
}

// Add takes in the next entry.
func (r *Reader) Add(e journal.Entry) error {
	if e.Type == journal.Start || r.run == nil {
		if err := r.startRun(e); err != nil {
			return err
		}
	}
	r.last = e.Time
	switch e.Type {
	case journal.Turn:
		err := r.closeAll() // A turn follows the results of all earlier calls.
		for _, c := range e.Calls {
			r.announce(c.ID, c.Name, c.Arguments)
		}
		return err
	case journal.Verify:
		arguments, _ := json.Marshal(tool.Args{tool.CommandArg: e.Text, "timeout_seconds": v1alpha1.DefaultVerifySeconds}) // Both always encode.
		c := r.announce(e.Call, tool.RunCommand, string(arguments))
		c.Verify, c.Lost = true, r.cut && wasCut(e.Text)
	case journal.Call, journal.Verdict:
		return r.addToCall(e)
	case journal.Instructions:
		r.learnFrom(verdictOf(e))
	case journal.Approval:
		r.addAnswer(e)
	case journal.Rehearsal, journal.Intent:
		if c := r.open[e.Call]; c != nil {
			c.Digest = e.Digest
			c.confirmVerdict()
		}
	case journal.Result:
		if c := r.open[e.Call]; c != nil {
			return r.close(c)
		}
	case journal.Deps, journal.Continue:
		r.deps = patched(r.deps, e.Patch)
	case journal.Cut:
		r.cut = r.cut || e.CutsArguments()
		if e.CutsEntries() {
			r.deps = nil
			r.noteGap("the middle of its journal was cut to fit its store")
		}
	case journal.End:
		r.ended = true
	}
	return nil
}

func (r *Reader) startRun(first journal.Entry) error {
	if err := r.End(); err != nil {
		return err
	}
	run := r.given
	r.current = current{run: &run, deps: run.Deps, open: map[string]*openCall{}}
	if first.Type != journal.Start {
		r.Totals.Runs++
		r.deps = nil
		r.noteGap("the start of its journal is missing")
		return nil
	}
	run.Name, run.Unattended = cmp.Or(first.Run, run.Name), run.Unattended || first.Unattended
	for _, version := range first.Policies {
		if strings.HasPrefix(version.Policy, v1alpha1.ToolPolicyKind) {
			run.Policy = cmp.Or(run.Policy, version.Policy)
		}
	}
	if !first.Time.IsZero() {
		r.key = runKey{run.Name, first.Time.UnixNano()}
	}
	if _, isCopy := r.readUntil[r.key]; !isCopy {
		r.Totals.Runs++
	}
	return nil
}

// End finishes the journal that is being read.
func (r *Reader) End() error {
	if r.run == nil {
		return nil
	}
	if !r.ended {
		r.noteGap("its journal stops before the run's end")
	}
	err := cmp.Or(r.closeAll(), r.release())
	if r.key != (runKey{}) && r.last.After(r.readUntil[r.key]) {
		if r.readUntil == nil {
			r.readUntil = map[runKey]time.Time{}
		}
		r.readUntil[r.key] = r.last
	}
	r.current = current{}
	return err
}

// announce opens a call, unless an earlier entry has done so.
func (r *Reader) announce(id, name, arguments string) *openCall {
	if r.open[id] == nil {
		r.opened++
		r.open[id] = &openCall{order: r.opened, Call: &Call{
			Run: r.run, ID: id, Tool: name, Arguments: arguments, Lost: r.cut && wasCut(arguments),
		}}
	}
	return r.open[id]
}

func (r *Reader) addToCall(e journal.Entry) error {
	c := r.open[e.Call]
	if c == nil {
		if len(r.open) >= maxHeldCalls { // The journal has no results.
			if err := r.closeAll(); err != nil {
				return err
			}
		}
		c = r.announce(e.Call, e.Tool, e.Text)
		c.Lost = c.Lost || e.Text == ""
	}
	mayFollowLostEdit := r.cut && len(c.Approvers) > 0
	if e.Type == journal.Verdict && !mayFollowLostEdit {
		c.Verdict, c.Symlinks, c.Deps = verdictOf(e), e.Symlinks, r.deps
		if r.cut && wasCut(e.Path) {
			c.Lost, c.Verdict.Path = true, ""
		}
		c.asked = c.asked || c.Verdict.Action == v1alpha1.ActionApprove
		r.learnFrom(c.Verdict)
	}
	return nil
}

func verdictOf(e journal.Entry) policy.Verdict {
	return policy.RecordedVerdict(e.Action, cmp.Or(e.Rule, e.Reason), e.Reason, e.Path)
}

func (r *Reader) learnFrom(v policy.Verdict) {
	r.run.Unattended = r.run.Unattended || v.NeedsPerson()
	if r.run.Policy != "" {
		return
	}
	if name := v.Policy(); !strings.HasPrefix(name, v1alpha1.ClusterToolPolicyKind) {
		r.run.Policy = name
	}
}

func (r *Reader) addAnswer(e journal.Entry) {
	c := r.open[e.Call]
	if c == nil {
		return
	}
	c.confirmVerdict()
	switch phase := v1alpha1.ApprovalPhase(e.Phase); {
	case phase == v1alpha1.ApprovalRejected, phase == gatewayrpc.ApprovalDeleted:
		c.Decision = Rejected
	case phase != v1alpha1.ApprovalApproved:
		c.Decision = Undecided // An earlier approval was not the last word.
	case len(e.Arguments) > 0 && string(e.Arguments) != c.Arguments:
		c.Decision = Edited
		c.replaced = append(c.replaced, c.Call)
		c.Call = &Call{Run: r.run, ID: c.ID, Tool: c.Tool, Arguments: string(e.Arguments), Verify: c.Verify, ByPerson: true, Deps: r.deps}
	case e.DecidedBy == "" && e.Reason != "": // An approval for the run covers the call, so nobody saw it.
	case e.Approval != "" && e.Approval == c.lastApproved: // A resumed pod has journalled the answer again.
	default:
		c.Decision, c.Approvers, c.lastApproved = Approved, append(c.Approvers, e.DecidedBy), e.Approval
	}
}

// confirmVerdict is for a call that has evidently passed the gate. If an edit leaves the verdict as it was, dispatch does not
// journal it again.
func (c *openCall) confirmVerdict() {
	if c.Verdict.Action == "" && len(c.replaced) > 0 {
		before := c.replaced[len(c.replaced)-1]
		c.Verdict, c.Symlinks = before.Verdict, before.Symlinks
	}
}

func (r *Reader) closeAll() error {
	calls := make([]*openCall, 0, len(r.open))
	for _, c := range r.open {
		calls = append(calls, c)
	}
	slices.SortFunc(calls, func(a, b *openCall) int { return a.order - b.order })
	for _, c := range calls {
		if err := r.close(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) close(c *openCall) error {
	delete(r.open, c.ID)
	if c.Tool == tool.ReportNotDone && c.Verdict.Action == "" { // No policy judges it.
		return nil
	}
	if until, isCopy := r.readUntil[r.key]; isCopy && !r.last.After(until) {
		r.Totals.Repeated++
		return nil
	}
	// A cut removes people's edits, so only the digest can show that these arguments are the ones that were approved.
	if r.cut && c.asked && (len(c.Approvers) > 0 || r.hasGap) && !c.matchesDigest() {
		c.Lost = true
	}
	for _, call := range append(c.replaced, c.Call) {
		r.held, r.heldBytes = append(r.held, call), r.heldBytes+len(call.Arguments)
	}
	if len(r.held) < maxHeldCalls && r.heldBytes < maxHeldBytes {
		return nil
	}
	return r.release()
}

func (r *Reader) release() error {
	held := r.held
	r.held, r.heldBytes = nil, 0
	for _, c := range held {
		if err := r.Visit(c); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) matchesDigest() bool {
	args, err := tool.ParseArgs([]byte(c.Arguments))
	if t, isBuiltin := tool.Find(builtinTools, c.Tool); isBuiltin {
		args = t.WithDefaults(args)
	}
	return err == nil && tool.Digest(args) == c.Digest
}

// wasCut recognizes the note that text.Cut appends.
func wasCut(s string) bool { return strings.HasSuffix(s, " more bytes]") }

// patched returns deps after a JSON merge patch, or nil if either is unknown.
func patched(deps map[string]any, patch json.RawMessage) map[string]any {
	if deps == nil || patch == nil {
		return nil
	}
	before, _ := json.Marshal(deps) // They were decoded from JSON.
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return nil
	}
	deps, _ = tool.ParseArgs(after) // The result is nil after an error.
	return deps
}

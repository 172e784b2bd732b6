package replay

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy"
)

// The directions of a change.
const (
	Looser   = "looser"
	Stricter = "stricter"
)

// Report is the outcome of a replay. It grows with the number of rules, and not with the number of calls.
type Report struct {
	recorded.Totals
	// Calls is the sum of the four counts after it.
	Calls     int `json:"calls"`
	Unchanged int `json:"unchanged"`
	Looser    int `json:"looser"`
	Stricter  int `json:"stricter"`
	Unjudged  int `json:"unjudged"`

	Changes   []*Change   `json:"changes"`
	NotJudged []*Unjudged `json:"notJudged"`

	maxExamples int
	changes     map[changeKey]*Change
	unjudged    map[string]*Unjudged
}

type changeKey struct {
	Direction string          `json:"direction"`
	From      v1alpha1.Action `json:"from"`
	To        v1alpha1.Action `json:"to"`
	// Rule gives the new verdict. RecordedRule gave the old one.
	Rule         string `json:"rule"`
	RecordedRule string `json:"recordedRule"`
}

// Change is the calls that would pass from one rule to another, and so get another verdict.
type Change struct {
	changeKey
	Group
}

// Unjudged is the calls that could not be judged for one reason.
type Unjudged struct {
	Reason string `json:"reason"`
	// MayBeLooser counts those that a policy had blocked or asked about.
	MayBeLooser int `json:"mayBeLooser,omitempty"`
	Group
}

// Group counts calls, and shows the first few that differ.
type Group struct {
	Calls    int       `json:"calls"`
	Examples []Example `json:"examples"`

	shown map[[2]string]bool
}

// Example identifies one call.
type Example struct {
	Run     string `json:"run"`
	Call    string `json:"call"`
	Tool    string `json:"tool"`
	Summary string `json:"summary"`
	// Note says what people had to do with the call.
	Note string `json:"note,omitempty"`
}

// NewReport returns an empty report that keeps some examples for each group.
func NewReport(maxExamples int) *Report {
	return &Report{
		Changes: []*Change{}, NotJudged: []*Unjudged{},
		maxExamples: maxExamples, changes: map[changeKey]*Change{}, unjudged: map[string]*Unjudged{},
	}
}

// Add counts a call, given the results of Judge.Verdict.
func (r *Report) Add(c *recorded.Call, now policy.Verdict, whyNot string) {
	r.Calls++
	key := changeKey{Direction: Looser, From: c.Verdict.Action, To: now.Action, Rule: now.Rule, RecordedRule: c.Verdict.Rule}
	switch {
	case whyNot != "":
		r.Unjudged++
		if r.unjudged[whyNot] == nil {
			r.unjudged[whyNot] = &Unjudged{Reason: whyNot}
			r.NotJudged = append(r.NotJudged, r.unjudged[whyNot])
		}
		r.unjudged[whyNot].add(c, r.maxExamples)
		if key.From == v1alpha1.ActionApprove || key.From == v1alpha1.ActionBlock && !c.Verdict.BlockedByCircumstance() {
			r.unjudged[whyNot].MayBeLooser++
		}
		return
	case key.To == key.From:
		r.Unchanged++
		return
	case key.To.StricterThan(key.From):
		r.Stricter++
		key.Direction = Stricter
	default:
		r.Looser++
	}
	if r.changes[key] == nil {
		r.changes[key] = &Change{changeKey: key}
		r.Changes = append(r.Changes, r.changes[key])
	}
	r.changes[key].add(c, r.maxExamples)
}

func (g *Group) add(c *recorded.Call, maxExamples int) {
	g.Calls++
	if g.Calls == 1 {
		g.Examples, g.shown = []Example{}, map[[2]string]bool{}
	}
	if len(g.Examples) >= maxExamples {
		return
	}
	e := Example{Run: c.Run.Name, Call: c.ID, Tool: c.Tool, Summary: c.Summary(), Note: noteOn(c)}
	if key := [2]string{e.Tool + " " + e.Note, e.Summary}; !g.shown[key] {
		g.Examples, g.shown[key] = append(g.Examples, e), true
	}
}

func noteOn(c *recorded.Call) string {
	switch {
	case c.Decision == recorded.Rejected:
		return "a person rejected it"
	case c.Decision == recorded.Edited:
		return "a person replaced it"
	case c.ByPerson:
		return "as a person edited it"
	}
	return ""
}

// Finish puts the looser changes first, and the larger groups before the smaller.
func (r *Report) Finish(read recorded.Totals) {
	r.Totals = read
	slices.SortStableFunc(r.Changes, func(a, b *Change) int { return cmp.Or(cmp.Compare(a.Direction, b.Direction), b.Calls-a.Calls) })
	slices.SortStableFunc(r.NotJudged, func(a, b *Unjudged) int { return b.Calls - a.Calls })
}

// MayBeLooser returns how many unjudged calls a policy had blocked or asked about, and why they were not judged.
func (r *Report) MayBeLooser() (calls int, reasons []string) {
	for _, u := range r.NotJudged {
		if u.MayBeLooser > 0 {
			calls, reasons = calls+u.MayBeLooser, append(reasons, u.Reason)
		}
	}
	return calls, reasons
}

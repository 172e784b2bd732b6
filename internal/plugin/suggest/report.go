package suggest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxExamples = 3

// Report is what suggest has found.
type Report struct {
	recorded.Totals
	MinApprovals int `json:"minApprovals"`
	// Questions counts the questions about the calls that people approved unchanged. Saved counts those that the proposals answer.
	Questions int        `json:"questions"`
	Saved     int        `json:"saved"`
	Proposals []Proposal `json:"proposals"`
	LeftOut   []LeftOut  `json:"leftOut"`
}

// Proposal is some rules that allow one thing, and their tests.
type Proposal struct {
	Policy string `json:"policy"`
	// TriedInPolicy is false if the policy was not at hand, and the rules were tried in a stand-in.
	TriedInPolicy bool   `json:"triedInPolicy"`
	Subject       string `json:"subject"`
	// Saved counts the questions that people would not have been asked.
	Saved      int      `json:"saved"`
	ApprovedBy []string `json:"approvedBy,omitempty"`
	Examples   []string `json:"examples"`
	// Block is gating or commands. Before is the name or the index of the rule that the rules precede, or "" for the end.
	Block  string            `json:"block"`
	Before string            `json:"before,omitempty"`
	Rules  []json.RawMessage `json:"rules"`
	Tests  []json.RawMessage `json:"tests"`
}

// LeftOut is something that people approved often enough, and that gets no rule.
type LeftOut struct {
	Policy    string `json:"policy"`
	Subject   string `json:"subject"`
	Approvals int    `json:"approvals"`
	Reason    string `json:"reason"`
}

// YAML returns a document for each proposal. All else is in comments.
func (r *Report) YAML() string {
	var b strings.Builder
	for _, p := range r.Proposals {
		b.WriteString("---\n")
		comment(&b, "%s: would have saved %s in %s.", p.Subject, recorded.Count(p.Saved, "question"), p.Policy)
		if len(p.ApprovedBy) > 0 {
			comment(&b, "Approved by %s:", text.List(p.ApprovedBy, 5, func(name string) string { return name }))
		}
		for _, example := range p.Examples {
			comment(&b, "  %s", example)
		}
		if p.Block == gatingBlock && gjson.GetBytes(p.Rules[0], "tools.0").Str == tool.WriteFile {
			comment(&b, "Unless sandbox.writable is set, this may let processes write there too.")
		}
		if !p.TriedInPolicy {
			comment(&b, "Not tried in the policy itself. Check that it hides no later rule, and that the tests pass.")
		}
		place := "at the end"
		if p.Before != "" {
			place = fmt.Sprintf("just before %s.rules[%s]", p.Block, p.Before)
		}
		fmt.Fprintf(&b, "spec:\n  %s:\n    rules:\n      ", p.Block)
		comment(&b, "Insert %s.", place)
		for _, rule := range p.Rules {
			fmt.Fprintf(&b, "      - %s\n", flow(gjson.ParseBytes(rule)))
		}
		b.WriteString("  tests:\n")
		for _, test := range p.Tests {
			fmt.Fprintf(&b, "    - %s\n", flow(gjson.ParseBytes(test)))
		}
		b.WriteString("\n")
	}
	for _, l := range r.LeftOut {
		comment(&b, "No rule for %s, approved %d times in %s: %s.", text.Cut(l.Subject, 200), l.Approvals, l.Policy, l.Reason)
	}
	for note := range strings.Lines(r.Notes("")) {
		comment(&b, "%s", strings.TrimSuffix(note, "\n"))
	}
	if r.Incomplete > 0 {
		comment(&b, "What is missing from those journals may include rejections.")
	}
	if len(r.Proposals) == 0 {
		comment(&b, "Nothing to propose from %s in %s. A rule needs %d approved calls.",
			recorded.Count(r.Questions, "approval"), recorded.Count(r.Runs, "run"), r.MinApprovals)
	} else {
		comment(&b, "%s would have saved %d of the %s that people approved in %s. Nothing was applied.",
			recorded.Count(len(r.Proposals), "proposal"), r.Saved, recorded.Count(r.Questions, "question"), recorded.Count(r.Runs, "run"))
	}
	return b.String()
}

// notInYAML are the characters that YAML refuses even in a comment, and that text.Name leaves.
var notInYAML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

// comment writes one line, whatever line breaks the arguments have.
func comment(b *strings.Builder, format string, args ...any) {
	fmt.Fprintf(b, "# %s\n", notInYAML.Replace(text.Name(fmt.Sprintf(format, args...))))
}

// flow returns a JSON value as YAML on one line, as rules are written in the manual. The YAML libraries leave invisible
// characters unescaped, and a terminal would hide or obey those.
func flow(value gjson.Result) string {
	var items []string
	switch {
	case value.IsObject():
		for key, item := range value.ForEach {
			items = append(items, scalar(key.Str)+": "+flow(item))
		}
		return "{" + strings.Join(items, ", ") + "}"
	case value.IsArray():
		for _, item := range value.Array() {
			items = append(items, flow(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case value.Type == gjson.String:
		return scalar(value.Str)
	}
	return value.Raw
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_./-]*$`)
	// keywords are the plain words that are no strings to kubectl.
	keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

func scalar(s string) string {
	switch {
	case plainScalar.MatchString(s) && !slices.Contains(keywords, strings.ToLower(s)):
		return s
	case strings.Contains(s, `"`) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s) // Go's escapes are also YAML's.
}

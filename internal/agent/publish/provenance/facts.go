package provenance

import (
	"fmt"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// The trailers by which a later run knows a commit.
const (
	RunTrailer  = "Gatehouse-Run"
	TreeTrailer = "Gatehouse-Tree"
)

// Facts say where a change came from.
type Facts struct {
	Run, Namespace, UID string
	Models, Policies    []string
	// Creator is who asked for the run.
	Creator string
	// Approvals are those that were granted, the oldest first.
	Approvals []Approval
	// Cost is unknown if it is empty.
	Cost v1alpha1.Spending
	// JournalDigest is the SHA-256 of the journal's first JournalEntries lines, in hex.
	JournalEntries int
	JournalDigest  string
	// Tree is the commit's tree, and Parent is its parent.
	Tree, Parent string
	// Verify is the command that the tree passed, or "" if it was not verified.
	Verify string
}

// Approval is a call that people approved.
type Approval struct {
	// Name is the Approval's.
	Name, Tool string
	DecidedBy  []string
}

const (
	maxValue = 320
	// maxListed bounds each list. With maxValue, it keeps the facts under 30 KB.
	maxListed = 12
)

// fact is one trailer, and one line of the description.
type fact struct{ trailer, label, value string }

// list returns the facts in the order in which they are shown. No value has a line break or a backtick.
func (f Facts) list() []fact {
	facts := []fact{{RunTrailer, "Run", runName(f)}, {"Gatehouse-Run-UID", "UID", name(f.UID)}}
	add := func(trailer, label string, values ...string) {
		// The last are kept, as the approval of the change itself is among them.
		if extra := len(values) - maxListed; extra > 0 {
			values = append([]string{fmt.Sprintf("%d more, in the journal", extra)}, values[extra:]...)
		}
		if len(values) == 0 {
			values = []string{"none"}
		}
		for _, value := range values {
			facts = append(facts, fact{trailer, label, value})
		}
	}
	add("Gatehouse-Model", "Model", names(f.Models)...)
	add("Gatehouse-Policy", "Policy", names(f.Policies)...)
	add("Gatehouse-Requested-By", "Requested by", name(f.Creator))
	add("Gatehouse-Approval", "Approval", describeApprovals(f.Approvals)...)
	add("Gatehouse-Verify", "Verify", describeVerify(f.Verify))
	add("Gatehouse-Cost", "Cost", describeCost(f.Cost))
	add("Gatehouse-Journal", "Journal", fmt.Sprintf("sha256:%s entries=%d", name(strings.TrimPrefix(f.JournalDigest, "sha256:")), f.JournalEntries))
	add("Gatehouse-Parent", "Parent", name(f.Parent))
	add(TreeTrailer, "Tree", name(f.Tree))
	return facts
}

func describeApprovals(approvals []Approval) []string {
	var described []string
	for _, a := range approvals {
		line := name(a.Tool) + " by "
		for i, person := range names(a.DecidedBy) {
			if i > 0 && len(line)+len(person) > 2*maxValue {
				line += fmt.Sprintf(" and %d more", len(a.DecidedBy)-i)
				break
			}
			if i > 0 {
				line += ", "
			}
			line += person
		}
		if len(a.DecidedBy) == 0 {
			line += "unknown"
		}
		if a.Name != "" {
			line += " (" + fit(name(a.Name), 100, strings.TrimSpace) + ")"
		}
		described = append(described, line)
	}
	return described
}

func describeVerify(command string) string {
	if command == "" {
		return "not run"
	}
	return "passed " + name(command)
}

func describeCost(cost v1alpha1.Spending) string {
	if cost.Cost == "" && cost.PartialCost == "" {
		return "unknown"
	}
	// To GitLab, $2 is a reference to a snippet.
	if amount := money.Of(cost).String(); strings.Contains(amount, "$") {
		return strings.Replace(amount, "$", "", 1) + " USD"
	}
	return "unknown"
}

var (
	objectName = regexp.MustCompile(`^[a-z0-9.-]{1,63}/[a-z0-9.-]{1,253}$`)
	// plainName matches the usual names of users, models and policies. An e-mail address mentions nobody.
	plainName = regexp.MustCompile(`^[[:alnum:]]([\w.:/+-]*[[:alnum:]])?(@[\w-]+(\.[\w-]+)+)?$`)
	notPlain  = regexp.MustCompile(`(?i)g[hl]-\d|://|no_ci|skip-checks|/\d+$`)
)

// runName is exact for any name that Kubernetes accepts, as programs compare it.
func runName(f Facts) string {
	if run := f.Namespace + "/" + f.Run; objectName.MatchString(run) {
		return run
	}
	return name(f.Namespace + "/" + f.Run)
}

// name makes a value that somebody chose one harmless line. A plain name stays exact, so that it can be searched for.
func name(s string) string {
	if len(s) <= maxValue && plainName.MatchString(s) && !notPlain.MatchString(s) {
		return s
	}
	if s = oneLine(s); s == "" {
		return "unknown"
	}
	// A bracket could pair with one in the next value.
	s = strings.NewReplacer("`", "'", "[", "["+joiner).Replace(s)
	return fit(s, maxValue, func(s string) string { return defuse(s, rawTriggers, embedTriggers) })
}

func names(values []string) []string {
	var named []string
	for _, value := range values {
		named = append(named, name(value))
	}
	return named
}

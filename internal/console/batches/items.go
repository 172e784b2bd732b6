package batches

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// A row shows this much of an item. The CSV file has all of it.
const maxValues, maxValueBytes = 6, 160

// outcomes are the values of the query parameter "outcome", with their labels.
var outcomes = []struct{ key, label string }{
	{"", "All"}, {"failed", "Failed"}, {"succeeded", "Succeeded"}, {"asking", "Awaiting approval"}, {"active", "Active"}, {"unstarted", "Not started"},
}

// itemList is one page of a batch's items.
type itemList struct {
	filters []filter
	rows    []item
	pages   view.Pages
	// loading is set while the runs arrive.
	loading bool
	// unread says why there are no items, and gaps say what the rows lack.
	unread error
	gaps   []error
}

type filter struct {
	label, href string
	count       int
	current     bool
}

type item struct{ batchresult.Result }

func followBatchRuns(r *web.Request, changed func()) error {
	return follow(index.Outcomes(v1alpha1.BatchLabel, r.Name()))(r, changed)
}

// ownedRuns returns the runs that a batch or a schedule controls. Those of an earlier one of its name have the label too.
func ownedRuns(r *web.Request, label string, owner metav1.Object) (index.Snapshot[*v1alpha1.AgentRun], error) {
	runs, err := index.Read(r.Context(), r.Session.Index, index.Outcomes(label, owner.GetName()), r.Namespace)
	runs.Items = slices.DeleteFunc(runs.Items, func(run *v1alpha1.AgentRun) bool { return !metav1.IsControlledBy(run, owner) })
	return runs, err
}

func readItems(r *web.Request, b *v1alpha1.AgentBatch) (list itemList, err error) {
	values, unread := r.Client.ItemsOrBlanks(r.Context(), b, func(err error) {
		list.gaps = append(list.gaps, fmt.Errorf("the items go without their names and values: %w", err))
	})
	list.unread = unread
	runs, err := ownedRuns(r, v1alpha1.BatchLabel, b)
	forbidden := client.LacksRight(err)
	if forbidden {
		list.gaps = append(list.gaps, fmt.Errorf("the items go without their runs: %w", err))
	} else if err != nil {
		return list, err
	}
	list.loading = runs.Loading
	results, err := batchresult.Of(b, values, runs.Items)
	if err != nil {
		return list, err
	}

	wanted, byOutcome := r.Query("outcome"), map[string][]item{}
	for _, result := range results {
		if (forbidden || runs.Loading) && result.Reason == batchresult.ReasonRunDeleted {
			result.Reason, result.Message = "", "" // Its run may only be out of sight.
		}
		row := item{result}
		byOutcome[row.outcome()] = append(byOutcome[row.outcome()], row)
		byOutcome[""] = append(byOutcome[""], row)
	}
	for _, o := range outcomes {
		if count := len(byOutcome[o.key]); count > 0 || o.key == wanted {
			list.filters = append(list.filters, filter{o.label, r.With("outcome", o.key, "page", ""), count, o.key == wanted})
		}
	}
	if !slices.ContainsFunc(list.filters, func(f filter) bool { return f.current }) {
		return list, web.BadInput("there is no outcome %q: use failed, succeeded, asking, active or unstarted", wanted)
	}
	list.rows, list.pages = web.Paginate(r, byOutcome[wanted], pageSize)
	return list, nil
}

func (i item) outcome() string {
	switch {
	case i.Phase == v1alpha1.RunSucceeded:
		return "succeeded"
	case i.Phase.Final():
		return "failed"
	case i.Phase == v1alpha1.RunAwaitingApproval:
		return "asking"
	case i.Phase == batchresult.PhaseNotRun, i.Reason == batchresult.ReasonNotCreated && *i.Tries == 0:
		return "unstarted"
	}
	return "active"
}

func (i item) title() string {
	return cmp.Or(text.Cut(i.Name, maxValueBytes), fmt.Sprintf("Item %d", i.Index))
}

// values returns the item's first values but its name, as KEY=VALUE.
func (i item) values() (shown []string) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(i.Item)), func(key string) bool { return key == "name" })
	for _, key := range keys[:min(len(keys), maxValues)] {
		shown = append(shown, text.Cut(key+"="+i.Item[key], maxValueBytes))
	}
	if more := len(keys) - maxValues; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return shown
}

func (i item) stuck() bool { return i.Run != nil && runstatus.Of(i.Run).Stuck }

// hasExplanation reports whether the reason and the message say more than the phase.
func (i item) hasExplanation() bool {
	obvious := i.Phase == v1alpha1.RunSucceeded && i.Run != nil || i.Reason == v1alpha1.ReasonWorking || i.outcome() == "unstarted"
	return !obvious && i.Reason+i.Message != ""
}

// cost returns what the last try cost, or "" if it has had no turn.
func (i item) cost() string {
	if i.Run == nil {
		return ""
	}
	// The row has no heading that says what is unknown.
	return strings.Replace(view.Cost(i.Run.Status.Usage), "unknown", "cost unknown", 1)
}

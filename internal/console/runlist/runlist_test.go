package runlist

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/index"
)

func TestRunList(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "List of runs")
}

var now = time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)

func newRun(name string, age time.Duration, phase v1alpha1.RunPhase, creator, prompt string, labels map[string]string) *v1alpha1.AgentRun {
	return &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "web", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(now.Add(-age)),
			Labels: labels, Annotations: map[string]string{v1alpha1.CreatorAnnotation: creator},
		},
		Spec:   v1alpha1.AgentRunSpec{Prompt: prompt, Model: v1alpha1.Model{Name: "custom:model-of-" + creator}},
		Status: v1alpha1.AgentRunStatus{Phase: phase},
	}
}

func names(entries []entry) (all []string) {
	for _, e := range slices.SortedFunc(slices.Values(entries), newestFirst) {
		all = append(all, e.Name)
	}
	return all
}

var _ = Describe("Filters", func() {
	parse := func(query string) (filter, error) {
		values, err := url.ParseQuery(query)
		Expect(err).To(Succeed())
		return parseFilter(values.Get, "ann", now)
	}
	apply := func(query string) ([]entry, *counts) {
		nightly := map[string]string{v1alpha1.BatchLabel: "night-1", v1alpha1.ScheduleLabel: "night"}
		runs := []*v1alpha1.AgentRun{
			newRun("old", 10*24*time.Hour, v1alpha1.RunFailed, "bob", "Fix the Straße test", nightly),
			newRun("new", time.Minute, "", "ann", "Translate the CAFE\u0301 menu", map[string]string{v1alpha1.TemplateLabel: "fix", "team": "web"}),
			newRun("mid", 3*time.Hour, v1alpha1.RunSucceeded, "bob", "Fix the build", nightly),
		}
		runs[0].Spec.PolicyRef = &v1alpha1.PolicyReference{Name: "coding"}
		f, err := parse(query)
		Expect(err).To(Succeed())
		return f.apply(entriesOf(index.Snapshot[*v1alpha1.AgentRun]{Items: runs}, nil))
	}

	DescribeTable("choose runs, the newest first", func(query, wanted string) {
		matching, _ := apply(query)
		Expect(strings.Join(names(matching), " ")).To(Equal(wanted))
	},
		Entry(nil, "", "new mid old"),
		Entry(nil, "q=FIX", "mid old"),
		Entry(nil, "q=build+BOB", "mid"),
		Entry(nil, "q=model-of-ann", "new"),
		Entry(nil, "q=STRASSE", "old"),
		Entry(nil, "q=café", "new"),
		Entry(nil, "q=.*", ""),
		Entry(nil, "phase=pending", "new"),
		Entry(nil, "batch=night-1&phase=Failed", "old"),
		Entry(nil, "schedule=night", "mid old"),
		Entry(nil, "policy=coding", "old"),
		Entry(nil, "template=fix", "new"),
		Entry(nil, "mine=true", "new"),
		Entry(nil, "age=4h", "new mid"),
		Entry(nil, "labels=team!%3Dweb", "mid old"),
	)

	It("counts for each choice what choosing it would show", func() {
		const query = "batch=night-1&age=24h"
		_, c := apply(query)
		for facet, values := range map[int][]string{byPhase: {"", "Failed", "Succeeded"}, byBatch: {"", "night-1"}, byAge: {"", "1h", "24h", "30d"}, byMine: {"true"}} {
			for _, value := range values {
				shown, _ := apply(parameters[facet] + "=" + value + "&" + query)
				Expect(c.of(facet, value)).To(Equal(len(shown)), "%s=%s", parameters[facet], value)
			}
		}
		Expect(c.of(byAge, "30d")).To(Equal(2))
	})

	DescribeTable("refuse what cannot be read, and say what to write", func(query, advice string) {
		_, err := parse(query)
		Expect(err).To(MatchError(ContainSubstring(advice)))
	},
		Entry(nil, "phase=Faild", "Failed"),
		Entry(nil, "age=0d", "such as 30m"),
		Entry(nil, "mine=no", "mine=true"),
		Entry(nil, "labels=a+b", "as for kubectl"),
		Entry("a long search", "q="+strings.Repeat("a", maxTyped+1), "shorten it"),
	)
})

var _ = Describe("Rows", func() {
	request := func(name string, run types.UID) *v1alpha1.AgentRequest {
		return &v1alpha1.AgentRequest{
			ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: name, UID: types.UID(name), Labels: map[string]string{v1alpha1.ScheduleLabel: "night"}},
			Status:     v1alpha1.AgentRequestStatus{RunUID: run},
		}
	}

	It("list a request only while it is known to have no run", func() {
		owned := newRun("owned", 0, "", "ann", "", nil)
		owned.OwnerReferences = []metav1.OwnerReference{{UID: "owner", Controller: new(true)}}
		runs := index.Snapshot[*v1alpha1.AgentRun]{Items: []*v1alpha1.AgentRun{owned, newRun("named", 0, "", "ann", "", nil)}}
		requests := []*v1alpha1.AgentRequest{request("owner", ""), request("namer", "named"), request("waiting", ""), request("bereft", "deleted")}
		Expect(names(entriesOf(runs, requests))).To(ConsistOf("owned", "named", "waiting", "bereft"))
		for _, e := range entriesOf(runs, requests) {
			Expect(e.schedule()).To(Equal("night"))
		}
		runs.Loading = true
		Expect(names(entriesOf(runs, requests))).To(ConsistOf("owned", "named", "waiting"))
	})

	DescribeTable("never show an unknown cost as nothing", func(turns int, spent v1alpha1.Spending, shown string) {
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{Usage: v1alpha1.Usage{Turns: int32(turns), Spending: spent}}}
		Expect(entry{run: run}.cost()).To(Equal(shown))
	},
		Entry(nil, 0, v1alpha1.Spending{}, ""),
		Entry(nil, 3, v1alpha1.Spending{}, "unknown"),
		Entry(nil, 0, v1alpha1.Spending{PartialCost: "0"}, "unknown"),
		Entry(nil, 3, v1alpha1.Spending{PartialCost: "1.239", UnpricedTurns: 1}, "at least $1.23"),
		Entry(nil, 3, v1alpha1.Spending{Cost: "1.239"}, "$1.24"),
		Entry(nil, 3, v1alpha1.Spending{Cost: "0.0004"}, "$0.0004"),
		Entry(nil, 3, v1alpha1.Spending{Cost: "0"}, "$0.00"),
	)
})

//go:build linux

package main

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

func TestChaos(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chaos")
}

var _ = It("Too few hits fail the test", func() {
	hit := check.Hit{Fault: schedule.Fault{Kind: schedule.KillAgent, Moment: schedule.Claimed}}
	plan := schedule.Schedule{
		Faults:  2,
		Kinds:   map[schedule.Kind]int{schedule.KillAgent: 1, schedule.Race: 1},
		Moments: map[schedule.Moment]int{schedule.Claimed: 2},
	}
	Expect(countHits(check.Evidence{Runs: []*check.Run{{Hits: []check.Hit{hit}}}}).shortfalls(plan)).To(HaveExactElements(
		"only 1 faults hit in all, and 2 must", "only 0 faults hit as race, and 1 must", "only 1 faults hit at claimed, and 2 must"))
})

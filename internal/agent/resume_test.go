//go:build linux

package agent_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func (r *run) persistent(parkAfter time.Duration) *run {
	r.spec.Persistence = &v1alpha1.Persistence{ParkAfter: &metav1.Duration{Duration: parkAfter}}
	return r
}

// leaves waits for the agent to give up its pod, which stores no final archive.
func (r *run) leaves(reason string) *run {
	GinkgoHelper()
	Expect(r.ends("", reason).Archive).To(BeNil())
	return r
}

// again starts the next pod, once the last one's agent has returned.
func (r *run) again() *run { GinkgoHelper(); return r.againWith(GinkgoWriter) }

// againWith is again for a pod with this log.
func (r *run) againWith(log io.Writer) *run {
	GinkgoHelper()
	Eventually(r.returned).Should(BeClosed())
	_ = r.journal.Close() // a crash has closed it
	r.killToolbox()
	r.startToolbox()
	r.gateway.update(func(s *gatewayState) { s.finishes = nil })
	r.log = log
	return r.start()
}

// crasher is a log that closes the journal just before its nth entry is written, as if the agent died there.
type crasher struct {
	r *run
	n int
}

func (c *crasher) Write(line []byte) (int, error) {
	if c.n--; c.n == 0 {
		_ = c.r.journal.Close()
	}
	return len(line), nil
}

var _ = Describe("A run with persistence", func() {
	const counting = `{profile: coding, gating: {default: allow}, sandbox: {writable: ["."]}, customTools: [
	  {name: bump, description: d, command: [sh, -c, 'echo bump >> log; echo "{\"n\": 7}" > $GATEHOUSE_DEPS_PATCH; echo bumped']},
	  {name: show, description: d, command: [cat]}]}`
	escalated := func(command string) script.Call {
		return script.Call{Tool: "run_command", Args: args{"command": command, "escalate": true}}
	}

	DescribeTable("repeats no call and no turn, and loses no decision, wherever its agent dies", func(parallel bool) {
		for n := 2; ; n++ {
			r := newRun(nil, calls(escalated("echo asked >> log"), script.Call{Tool: "bump"}), calls(script.Call{Tool: "show"}), done).persistent(time.Hour)
			crash := &crasher{r: r, n: n}
			r.spec.ParallelToolCalls, r.log, r.gateway.state.policies = parallel, crash, policyOf(counting)
			r.spec.Workspace = &v1alpha1.Workspace{Files: map[string]string{"log": ""}}
			for number := range 3 {
				r.gateway.state.answers[number] = gatewayrpc.Answer{
					Name: approvalName(number), Phase: v1alpha1.ApprovalApproved, Comment: "Go.", EditedArguments: json.RawMessage(`{"command":"echo edited >> log","escalate":true}`),
				}
			}
			Eventually(r.start().returned).Should(Receive())
			if crash.n > 0 {
				Expect(n).To(BeNumerically(">", 20))
				return
			}
			By(fmt.Sprintf("dying before entry %d", n))
			journalled, asked := len(r.entries(journal.Turn)), len(r.requests())
			Expect(r.again().succeeds().Usage.Verdicts).To(Equal(v1alpha1.Verdicts{Allow: 2, Approve: 1}))

			Expect(r.requests()).To(HaveLen(asked + 3 - journalled))
			Expect(r.asks()).To(HaveLen(1))
			Expect(strings.Fields(r.files()["log"])).To(ConsistOf("edited", "bump"))
			results := r.results()
			Expect(results[0]).To(And(ContainSubstring("Go."), ContainSubstring("A person edited")))
			if results[1] == "bumped\n" && !strings.Contains(results[2], "interrupted") {
				Expect(results[2]).To(ContainSubstring(`"n":7`))
			}
		}
	},
		Entry("one call at a time", false),
		Entry("with parallel calls", true),
	)

	It("parks while it waits, and then writes what was shown without asking again", func() {
		r := newRun(tree{"a": "old"}, calls(write("a")), calls(write("b")), done).persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.again().leaves(v1alpha1.ReasonParked) // a pod that came too early
		r.approveWith(1, v1alpha1.ScopeRun, nil)
		r.again().succeeds()
		Expect(r.asks()).To(HaveLen(1))
		Expect(r.files()).To(Equal(tree{"a": "x", "b": "x"}))
	})

	It("keeps an approval for the run, and the time that was used, from pod to pod", func() {
		r := newRun(nil, calls(write("a")), calls(bash("sleep 0.3; touch out/started; "+awaitGo)), calls(write("b")), done).persistent(time.Hour).start()
		r.approveWith(1, v1alpha1.ScopeRun, nil)
		Eventually(r.files).Should(HaveKey("out/started"))
		r.terminate()
		r.leaves(v1alpha1.ReasonPodLost).again().succeeds()
		Expect(r.asks()).To(HaveLen(1))
		Expect(r.results()).To(HaveExactElements(HavePrefix("Wrote"), ContainSubstring("interrupted"), HavePrefix("Wrote")))
		Expect(r.entries(journal.Turn)[3].ActiveMillis).To(BeNumerically(">=", 300))
	})

	It("holds to a rejection, though the policy has come to allow the call", func() {
		r := newRun(nil, calls(write("a")), done).persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.decide(1, v1alpha1.ApprovalRejected, "No.")
		r.gateway.state.policies = policyOf(`{gating: {default: allow}}`)
		r.again().succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("A person rejected")))
		Expect(r.files()).To(BeEmpty())
	})

	DescribeTable("asks again if what was shown has changed while it was parked", func(made script.Call, change func(*run), why string) {
		tool := func(program string) []json.RawMessage {
			return policyOf(`{customTools: [{name: mine, description: d, command: [touch, ` + program + `]}]}`)
		}
		r := newRun(tree{"a": "old"}, calls(made), done).persistent(0)
		r.gateway.state.policies = tool("first")
		r.start().leaves(v1alpha1.ReasonParked).approve(1)
		r.gateway.state.policies = tool("second")
		change(r)
		Expect(r.again().asked(2).Reason).To(ContainSubstring(why))
		Expect(r.files()).To(ConsistOf(BeElementOf("old", "new")))
	},
		Entry("the file", write("a"), func(r *run) { Expect(os.WriteFile(r.dir+"/a", []byte("new"), 0o644)).To(Succeed()) }, "the file has changed"),
		Entry("the tool", script.Call{Tool: "mine"}, func(*run) {}, "the policy has changed the tool"),
	)

	It("cannot use an approval again from a copy of its volume", func() {
		r := newRun(nil, calls(escalated("echo ran >> log")), done).persistent(0).start().leaves(v1alpha1.ReasonParked)
		snapshot := must(os.ReadFile(r.journalFile))
		r.approve(1)
		r.again().succeeds()

		Expect(os.WriteFile(r.journalFile, snapshot, 0o600)).To(Succeed())
		r.gateway.state.journalBytes = 0
		r.again().succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("used already")))
		Expect(r.files()).To(Equal(tree{"log": "ran\n"}))
	})

	DescribeTable("fails by name, and does nothing, if its journal", func(spoil func([]byte) []byte, says string, keepsSnapshot bool) {
		r := newRun(nil, calls(write("out/a")), calls(write("b")), done).persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.approve(1)
		Expect(os.WriteFile(r.journalFile, spoil(must(os.ReadFile(r.journalFile))), 0o600)).To(Succeed())
		finish := r.again().ends(v1alpha1.RunFailed, v1alpha1.ReasonJournalDamaged)
		Expect(finish.Message).To(ContainSubstring(says))
		if keepsSnapshot {
			Expect(finish.Archive).To(BeEmpty())
			finish.Archive = r.snapshots()[0].Archive
		}
		outputs, _ := stored(finish)
		Expect(outputs).To(HaveKey("out/a"))
		Expect(r.requests()).To(HaveLen(2))
		Expect(r.files()).NotTo(HaveKey("b"))
	},
		Entry("was changed", func(j []byte) []byte { return bytes.Replace(j, []byte("out/a"), []byte("out/c"), 1) }, "line 2", false),
		Entry("is gone", func([]byte) []byte { return nil }, "emptied or rolled back", true),
	)

	It("stores its outputs when it is cancelled while parked", func() {
		r := newRun(nil, calls(write("out/a")), calls(write("b")), done).persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.spec.Cancel = true
		outputs, _ := stored(r.again().ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled))
		Expect(outputs).To(HaveKey("out/a"))
	})
})

var _ = Describe("A safe point", func() {
	// busy is a run in the middle of its first call.
	busy := func(prepare func(*run)) *run {
		r := newRun(nil, calls(bash("touch out/started; "+awaitGo+"; echo ended"), write("out/next")), done)
		r.drain = time.Hour
		prepare(r)
		Eventually(r.start().files).Should(HaveKey("out/started"))
		return r
	}
	endCall := func(r *run) {
		GinkgoHelper()
		Consistently(r.returned).ShouldNot(Receive())
		Expect(os.WriteFile(r.dir+"/out/go", nil, 0o644)).To(Succeed())
	}

	It("is reached before a pod that is told to stop stores what it has", func() {
		r := busy(func(*run) {})
		r.terminate()
		endCall(r)
		outputs, entries := stored(r.ends("", v1alpha1.ReasonPodLost))
		Expect(outputs).NotTo(HaveKey("out/next"))
		Expect(entries).To(ContainElement(HaveField("Text", HavePrefix("ended"))))
	})

	It("is reached before a suspended run gives up its pod", func() {
		r := busy(func(r *run) { r.persistent(time.Hour) })
		r.assign(func(s *gatewayState) { s.spec.Suspend = true })
		endCall(r)
		Expect(r.leaves(v1alpha1.ReasonSuspended).files()).NotTo(HaveKey("out/next"))
		r.again().succeeds()
		Expect(r.results()).To(HaveExactElements(HavePrefix("ended"), HavePrefix("Wrote")))
	})

	It("is where a suspended run without persistence pauses", func() {
		r := busy(func(*run) {})
		r.assign(func(s *gatewayState) { s.spec.Suspend = true })
		endCall(r)
		Eventually(r.reports).Should(ContainElement(HaveField("Waiting.Reason", v1alpha1.ReasonSuspended)))
		Expect(r.files()).NotTo(HaveKey("out/next"))
		r.assign(func(s *gatewayState) { s.spec.Suspend = false })
		r.succeeds()
	})
})

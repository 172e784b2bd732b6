//go:build linux

package agent_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func (r *run) snapshots() []gatewayrpc.Snapshot { return r.gateway.seen().snapshots }

func (r *run) firstSnapshot() (tree, []journal.Entry) {
	GinkgoHelper()
	return stored(gatewayrpc.Finish{Archive: r.snapshots()[0].Archive})
}

// stallLargeReplies puts a relay before the toolbox. Once the flag that it returns is set, a reply
// stops after 64 KiB and never ends.
func (r *run) stallLargeReplies() *atomic.Bool {
	stalling := &atomic.Bool{}
	r.relay = func(socket string) string { return startRelay(socket, stalling) }
	r.killToolbox()
	r.startToolbox()
	return stalling
}

func startRelay(target string, stalling *atomic.Bool) string {
	socket := tree{}.Create() + "/relay"
	listener := must(net.Listen("unix", socket))
	DeferCleanup(listener.Close)
	relay := func(agent net.Conn) {
		defer func() { _ = agent.Close() }()
		server, err := net.Dial("unix", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			if _, err := io.CopyN(agent, server, 64<<10); err == nil && stalling.Load() {
				return
			}
			_, _ = io.Copy(agent, server)
			_ = agent.Close()
		}()
		_, _ = io.Copy(server, agent)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn)
		}
	}()
	return socket
}

var _ = Describe("A snapshot of the work so far", func() {
	waiting := func() *run { return newRun(nil, calls(write("out/a")), calls(write("asked")), done) }
	cancel := func(r *run) { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }
	expectWork := func(r *run) {
		GinkgoHelper()
		Expect(r.snapshots()).To(HaveLen(1))
		outputs, entries := r.firstSnapshot()
		Expect(outputs).To(Equal(tree{"out/a": "x"}))
		Expect(entries).To(And(ContainElement(HaveField("Type", journal.Approval)), Not(ContainElement(HaveField("Type", journal.End)))))
	}

	It("is not stored for a short wait", func() {
		r := waiting()
		r.snapshotAfter = time.Hour
		r.start().approve(1)
		r.succeeds()
		Expect(r.snapshots()).To(BeEmpty())
	})

	It("is stored once for a long wait, and not again for a suspension", func() {
		r := waiting().persistent(time.Hour)
		r.snapshotAfter = time.Millisecond
		Eventually(r.start().snapshots).ShouldNot(BeEmpty())
		r.assign(func(s *gatewayState) { s.spec.Suspend = true })
		r.leaves(v1alpha1.ReasonSuspended)
		expectWork(r)
	})

	It("is stored before a run parks, which can then be cancelled with no key", func() {
		r := waiting().persistent(0).start().leaves(v1alpha1.ReasonParked)
		expectWork(r)
		r.spec.Cancel, r.spec.Model.APIKeySecretRef.Name = true, "gone"
		outputs, _ := stored(r.again().ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled))
		Expect(outputs).To(Equal(tree{"out/a": "x"}))
	})

	It("is what a parked run is cancelled with, if no policy says any more which files are hidden", func() {
		r := waiting().persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.spec.Cancel = true
		r.gateway.update(func(s *gatewayState) { s.policies, s.hold = nil, "The policy does not exist." })
		finish := r.again().ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
		Expect(finish).To(And(HaveField("Archive", BeEmpty()), HaveField("Message", ContainSubstring("last snapshot"))))
		expectWork(r)
	})

	It("is not replaced by the journal alone once the toolbox is lost", func() {
		r := waiting()
		r.snapshotAfter = time.Millisecond
		Eventually(r.start().snapshots).Should(HaveLen(1))
		r.killToolbox()
		Expect(r.ends("", v1alpha1.ReasonPodFailed).Archive).To(BeEmpty())
		expectWork(r)
	})

	It("is not replaced by what an emptied volume holds", func() {
		r := waiting().persistent(0).start().leaves(v1alpha1.ReasonParked)
		r.dir, r.scratch, r.journalFile = tree{}.Create(), "", ""
		finish := r.again().ends(v1alpha1.RunFailed, v1alpha1.ReasonJournalDamaged)
		Expect(finish).To(And(HaveField("Archive", BeEmpty()), HaveField("Message", ContainSubstring("last snapshot"))))
		expectWork(r)
	})

	It("is stored before a run without persistence shows as suspended", func() {
		r := waiting().start()
		Eventually(func() []journal.Entry { return r.entries(journal.Approval) }).ShouldNot(BeEmpty())
		r.assign(func(s *gatewayState) { s.spec.Suspend = true })
		Eventually(r.reports).Should(waitingFor(v1alpha1.ReasonSuspended))
		expectWork(r)
	})

	It("is warned of and tried again if it is refused", func() {
		r := waiting()
		r.snapshotAfter = time.Millisecond
		r.refuse(gatewayrpc.RouteSnapshot, gatewayrpc.StatusRefused)
		Eventually(r.start().reports).Should(ContainElement(HaveField("Warning.Message", ContainSubstring("work so far was not stored"))))
		r.refuse(gatewayrpc.RouteSnapshot, 0)
		Eventually(r.snapshots).ShouldNot(BeEmpty())
		expectWork(r)
	})

	Context("when more work has followed it, and packing does not end", func() {
		large := strings.Repeat("large\n", 200_000)
		// stopLater stops the pod during a second wait, for which no snapshot is stored.
		stopLater := func(before, after tree) gatewayrpc.Finish {
			r := newRun(before, calls(write("asked")), calls(write("out/later")), calls(write("asked")), done)
			r.stopGrace, r.snapshotAfter = 8*time.Second, time.Millisecond
			stalling := r.stallLargeReplies()
			Eventually(r.start().snapshots).Should(HaveLen(1))
			r.refuse(gatewayrpc.RouteSnapshot, gatewayrpc.StatusRefused)
			for name, content := range after {
				Expect(os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600)).To(Succeed())
			}
			stalling.Store(true)
			r.approve(1)
			r.asked(2)
			r.terminate()
			return r.ends("", v1alpha1.ReasonPodLost)
		}

		It("stays if it holds a file that was not reached", func() {
			Expect(stopLater(tree{"out/large": large}, nil)).To(And(
				HaveField("Archive", BeEmpty()), HaveField("Message", ContainSubstring(`lacks the later work on "asked", "out/later"`)),
				HaveField("Changes.NotKept", ContainElement(And(HaveField("Path", "out/later"), HaveField("Reason", v1alpha1.NotKeptOutOfTime))))))
		})

		It("is replaced if all its files were reached", func() {
			outputs, _ := stored(stopLater(tree{"out/small": "x"}, tree{"out/large": large}))
			Expect(outputs).To(Equal(tree{"out/small": "x", "out/later": "x", "asked": "x"}))
		})
	})

	Context("when packing does not end", func() {
		var r *run
		var stalling *atomic.Bool
		BeforeEach(func() {
			r = newRun(tree{"out/large": strings.Repeat("large\n", 200_000), "out/small": "x"}, calls(write("asked")), done)
			r.stopGrace, stalling = 8*time.Second, r.stallLargeReplies()
		})

		DescribeTable("has the journal, and the run ends with the small files and names the rest", func(stop func(*run), phase v1alpha1.RunPhase, reason string) {
			r.start().asked(1)
			stalling.Store(true)
			stop(r)
			finish := r.ends(phase, reason)
			_, entries := r.firstSnapshot()
			Expect(entries).To(ContainElement(HaveField("Type", journal.Turn)))
			outputs, entries := stored(finish)
			Expect(outputs).To(Equal(tree{"out/small": "x"}))
			Expect(entries[len(entries)-1].Type).To(Equal(journal.End))
			Expect(finish.Changes.NotKept).To(ConsistOf(And(HaveField("Path", "out/large"), HaveField("Reason", v1alpha1.NotKeptOutOfTime))))
		},
			Entry("on cancel", cancel, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
			Entry("when the pod is told to stop", func(r *run) { r.terminate() }, v1alpha1.RunPhase(""), v1alpha1.ReasonPodLost),
		)

		It("is what the status describes, if the last archive is refused", func() {
			r.start().asked(1)
			r.refuse(gatewayrpc.RouteFinish, gatewayrpc.StatusRefused)
			stalling.Store(true)
			cancel(r)
			finish := r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled)
			Expect(r.snapshots()).To(HaveExactElements(HaveField("Changes", Not(BeNil()))))
			Expect(finish).To(And(HaveField("Archive", BeEmpty()), HaveField("Changes", BeNil())))
		})

		It("is not replaced by less of the same work", func() {
			r.snapshotAfter = time.Millisecond
			Eventually(r.start().snapshots).Should(HaveLen(1))
			stalling.Store(true)
			cancel(r)
			Expect(r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).Archive).To(BeEmpty())
			outputs, _ := r.firstSnapshot()
			Expect(strings.Count(outputs["out/large"], "large")).To(Equal(200_000))
		})
	})
})

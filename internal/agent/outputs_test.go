//go:build linux

package agent_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/s3store"
	"gatehouse.dev/gatehouse/internal/s3store/s3test"
)

func (r *run) writeNoise(name string, size int) string {
	GinkgoHelper()
	noise := make([]byte, size)
	must(rand.Read(noise))
	Expect(os.WriteFile(r.dir+"/"+name, noise, 0o644)).To(Succeed())
	return string(noise)
}

var _ = Describe("Outputs in ConfigMaps", func() {
	It("are kept beside those that cannot be read, which fail the run by name", func() {
		r := newRun(tree{"out/a": "a", "out/closed/x": "x", "out/locked": "x", "out/z": "z"}, done, done)
		Expect(os.Chmod(r.dir+"/out/closed", 0)).To(Succeed())
		Expect(os.Chmod(r.dir+"/out/locked", 0)).To(Succeed())
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored)
		Expect(finish.Message).To(And(ContainSubstring("out/closed: permission denied"), ContainSubstring("out/locked: permission denied")))
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"out/a": "a", "out/z": "z"}))
	})

	It("fill the room with the smallest of many files, and count all the others", func() {
		const files, size = 1000, 8000
		r := newRun(tree{"out/a": "a"}, done, done)
		noise := tree{"out/a": "a"}
		for i := range files {
			name := fmt.Sprint("out/", i)
			noise[name] = r.writeNoise(name, size+i)
		}
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsTooLarge)
		outputs, _ := stored(finish)
		Expect(len(outputs)).To(BeNumerically(">", 800))
		Expect(len(outputs) + int(finish.Changes.NotKeptCount)).To(Equal(len(noise)))
		Expect(finish.Changes.NotKept[0]).To(And(HaveField("Path", "out/999"), HaveField("Reason", v1alpha1.NotKeptTooLarge)))
		for name, content := range outputs {
			Expect(strings.Compare(content, noise[name])).To(BeZero(), name) // a failure must not print it
		}
	})

	It("are not waited for once the run is cancelled", func() {
		r := newRun(nil, done)
		r.refuse(gatewayrpc.RouteFinish, gatewayrpc.StatusRefused)
		Eventually(r.start().reports).Should(waitingFor(v1alpha1.ReasonOutputsNotStored))
		r.assign(func(s *gatewayState) { s.spec.Cancel = true })
		Expect(r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).Message).To(ContainSubstring("were not stored"))
	})
})

var _ = Describe("Outputs in S3", Ordered, ContinueOnFailure, func() {
	var server *s3test.Server
	BeforeAll(func() { server = s3test.Start() })

	toS3 := func(r *run) *run {
		r.spec.Outputs = &v1alpha1.Outputs{S3: &v1alpha1.S3Store{
			Endpoint: server.URL, Bucket: s3test.Bucket, Prefix: rand.Text(), SecretRef: v1alpha1.SecretReference{Name: "s3"},
		}}
		r.secrets.Store("s3/"+v1alpha1.S3AccessKeyIDKey, s3test.Writer)
		r.secrets.Store("s3/"+v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
		return r
	}
	fetched := func(finish gatewayrpc.Finish) (tree, []journal.Entry) {
		GinkgoHelper()
		Expect(finish.Archive).To(BeEmpty())
		packed := must(server.Get(finish.Stored.S3.Key))
		Expect(finish.Stored).To(And(HaveField("Bytes", int64(len(packed))), HaveField("Digest", fmt.Sprintf("sha256:%x", sha256.Sum256(packed)))))
		return stored(gatewayrpc.Finish{Archive: packed})
	}
	// stranded returns a run whose store went away while it worked.
	stranded := func(outageTimeout time.Duration) *run {
		r := toS3(newRun(tree{"out/a": "a"}, done))
		r.outageTimeout = outageTimeout
		server.Drop(func(*http.Request) bool { return len(r.requests()) > 0 })
		return r
	}

	It("is read by a follow-up, with that run's own keys", func() {
		first := newRun(tree{}, calls(write("out/report")), done)
		store := &v1alpha1.S3Store{Endpoint: server.URL, Bucket: s3test.Bucket, Prefix: rand.Text(), SecretRef: v1alpha1.SecretReference{Name: "s3"}}
		withKeys := func(r *run, id string) *run {
			r.spec.Outputs = &v1alpha1.Outputs{S3: store}
			r.secrets.Store("s3/"+v1alpha1.S3AccessKeyIDKey, id)
			r.secrets.Store("s3/"+v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
			return r
		}
		finish := withKeys(first, s3test.Writer).start().succeeds()
		earlier := endedWith(first.spec, finish)
		earlier.run.Status.Outputs = finish.Stored
		r := withKeys(earlier.followUp(2, done), s3test.ReaderAndWriter)
		r.start().succeeds()
		Expect(r.files()).To(HaveKeyWithValue("out/report", "x"))
	})

	It("may be of several parts, and survive files that change meanwhile", func() {
		r := toS3(newRun(tree{"out/gone": "123", "out/grown": "123", "out/shrunk": "123", "out/z": "z"}, done))
		big := r.writeNoise("out/big", s3store.PartSize+1<<20)
		// These are packed after it, as they are larger.
		const size = s3store.PartSize + 2<<20
		for _, name := range []string{"gone", "grown", "shrunk"} {
			Expect(os.Truncate(r.dir+"/out/"+name, size)).To(Succeed())
		}
		change := sync.OnceFunc(func() {
			defer GinkgoRecover()
			Expect(os.Remove(r.dir + "/out/gone")).To(Succeed())
			Expect(os.Truncate(r.dir+"/out/grown", size+1)).To(Succeed())
			Expect(os.Truncate(r.dir+"/out/shrunk", 1)).To(Succeed())
		})
		server.Drop(func(request *http.Request) bool {
			if isPartOfArchive(request) {
				change()
			}
			return false
		})
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored)
		Expect(finish.Message).To(MatchRegexp(`"out/gone".*"out/grown".*damaged.*"out/shrunk".*damaged`))
		Expect(finish.Stored.S3.Key).To(Equal(r.spec.S3().Prefix + "/team/run-12345678-uid.tar.gz"))
		outputs, entries := fetched(finish)
		Expect(strings.Compare(outputs["out/big"], big)).To(BeZero()) // a failure must not print it
		Expect([]int{len(outputs["out/grown"]), len(outputs["out/shrunk"])}).To(HaveEach(size))
		delete(outputs, "out/big")
		for name, content := range outputs {
			outputs[name] = strings.TrimRight(content, "\x00")
		}
		Expect(outputs).To(Equal(tree{"out/grown": "123", "out/shrunk": "1", "out/z": "z"}))
		Expect(entries[len(entries)-1]).To(HaveField("Reason", v1alpha1.ReasonOutputsNotStored))
	})

	DescribeTable("are kept when a run is stopped", func(stop func(*run), phase v1alpha1.RunPhase, reason string) {
		r := toS3(newRun(tree{"out/a": "a"}, calls(write("asked")), done)).start()
		r.asked(1)
		stop(r)
		outputs, _ := fetched(r.ends(phase, reason))
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
	},
		Entry("cancelled", func(r *run) { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
		Entry("terminated", func(r *run) { r.terminate() }, v1alpha1.RunPhase(""), v1alpha1.ReasonPodLost),
	)

	It("are stored while a person decides, and then overwritten with the digest announced first", func() {
		r := toS3(newRun(tree{"out/a": "a"}, calls(write("asked")), calls(write("out/b")), done))
		r.snapshotAfter = time.Millisecond
		Eventually(r.start().snapshots).Should(HaveLen(1))
		first := r.snapshots()[0].Stored
		outputs, _ := fetched(gatewayrpc.Finish{Stored: first})
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
		Expect(r.gateway.seen().announced).To(BeEmpty())

		r.approve(1)
		finish := r.succeeds()
		outputs, _ = fetched(finish)
		Expect(outputs).To(HaveKey("out/b"))
		Expect(finish.Stored.S3).To(Equal(first.S3))
		Expect(r.gateway.seen().announced).To(HaveExactElements(v1alpha1.Checksum{Bytes: finish.Stored.Bytes, Digest: finish.Stored.Digest}))
	})

	It("do not overwrite their snapshot if the toolbox dies while they are packed", func() {
		r := toS3(newRun(tree{"out/a": "a"}, calls(write("asked")), done))
		r.snapshotAfter = time.Millisecond
		r.writeNoise("out/big", s3store.PartSize+1<<20)
		r.writeNoise("out/bigger", s3store.PartSize+2<<20)
		Eventually(r.start().snapshots).Should(HaveLen(1))
		kill := sync.OnceFunc(r.killToolbox)
		server.Drop(func(request *http.Request) bool {
			if isPartOfArchive(request) {
				kill()
			}
			return false
		})
		r.approve(1)
		finish := r.ends("", v1alpha1.ReasonPodFailed)
		Expect(finish).To(And(HaveField("Stored", BeNil()), HaveField("Archive", BeEmpty()), HaveField("Message", ContainSubstring("last snapshot"))))
		outputs, _ := fetched(gatewayrpc.Finish{Stored: r.snapshots()[0].Stored})
		Expect([]int{len(outputs["out/big"]), len(outputs["out/bigger"])}).To(HaveExactElements(s3store.PartSize+1<<20, s3store.PartSize+2<<20))
	})

	Context("that have a snapshot there when the server goes away", func() {
		var r *run
		BeforeEach(func() {
			r = toS3(newRun(tree{"out/a": "a"}, calls(write("asked")), calls(write("later")), done))
			r.snapshotAfter, r.outageTimeout = time.Millisecond, time.Millisecond
			r.writeNoise("out/big", gatewayrpc.MaxArchive)
			Eventually(r.start().snapshots).Should(HaveLen(1))
			server.Drop(func(*http.Request) bool { return true })
		})

		It("keep it against later archives that have no room for its files", func() {
			r.approve(1)
			Eventually(r.reports).Should(ContainElement(HaveField("Warning.Message", ContainSubstring("no room for files"))))
			r.approve(2)
			finish := r.ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored)
			Expect(finish).To(And(HaveField("Stored", BeNil()), HaveField("Archive", BeEmpty())))
			Expect(finish.Changes.NotKept).To(ConsistOf(HaveField("Path", "asked"), And(HaveField("Path", "later"), HaveField("Reason", v1alpha1.NotKeptTooLarge))))
			Expect(finish.Message).To(And(MatchRegexp(`not stored in S3.*no room.*last snapshot, which lacks the later work on "asked", "later"`), Not(ContainSubstring("goes to"))))
			Expect(r.snapshots()).To(HaveLen(1))
			server.Restore()
			outputs, _ := fetched(gatewayrpc.Finish{Stored: r.snapshots()[0].Stored})
			Expect([]int{len(outputs["out/a"]), len(outputs["out/big"])}).To(HaveExactElements(1, gatewayrpc.MaxArchive))
		})

		It("replace it if all that is left of the work fits in ConfigMaps", func() {
			Expect(os.Remove(r.dir + "/out/big")).To(Succeed())
			r.approve(1)
			r.approve(2)
			outputs, _ := stored(r.ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored))
			Expect(outputs).To(Equal(tree{"out/a": "a", "asked": "x", "later": "x"}))
		})
	})

	It("go to ConfigMaps while a person decides, if the server is away", func() {
		r := toS3(newRun(tree{"out/a": "a"}, calls(write("asked")), done))
		r.snapshotAfter = time.Millisecond
		server.Drop(func(*http.Request) bool { return len(r.requests()) > 0 })
		Eventually(r.start().snapshots).Should(HaveLen(1))
		outputs, _ := r.firstSnapshot()
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
	})

	It("hold the model back until a wrong key is mended", func() {
		r := toS3(newRun(tree{"out/a": "a"}, done))
		r.secrets.Store("s3/"+v1alpha1.S3SecretAccessKeyKey, "wrong")
		Eventually(r.start().reports).Should(waitingFor(v1alpha1.ReasonOutputsNotStored))
		Expect(r.requests()).To(BeEmpty())
		r.secrets.Store("s3/"+v1alpha1.S3SecretAccessKeyKey, s3test.SecretKey)
		outputs, _ := fetched(r.succeeds())
		Expect(outputs).To(HaveKey("out/a"))
	})

	It("cost no token if the bucket stays missing", func() {
		r := toS3(newRun(nil, done))
		r.outageTimeout, r.spec.Outputs.S3.Bucket = time.Millisecond, "missing"
		Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored).Message).To(MatchRegexp("not begun.*the bucket missing"))
		Expect(r.requests()).To(BeEmpty())
	})

	It("wait for a server that goes away and returns", func() {
		r := stranded(time.Hour).start()
		Eventually(r.reports).Should(waitingFor(v1alpha1.ReasonOutputsNotStored))
		server.Restore()
		outputs, _ := fetched(r.succeeds())
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
		Expect(r.entries(journal.End)).To(HaveLen(1))
	})

	It("go to ConfigMaps, as far as they fit, if it stays away", func() {
		r := stranded(time.Millisecond)
		r.writeNoise("out/big", gatewayrpc.MaxArchive)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored)
		Expect(finish.Message).To(MatchRegexp(`goes to ConfigMaps.*left out: "out/big"`))
		Expect(finish.Stored).To(BeNil())
		outputs, entries := stored(finish)
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
		Expect(entries[len(entries)-1]).To(HaveField("Phase", "Failed"))
	})

	DescribeTable("go to ConfigMaps if the wait is ended", func(stop func(*run), phase v1alpha1.RunPhase, reason string) {
		r := stranded(time.Hour).start()
		Eventually(r.reports).Should(waitingFor(v1alpha1.ReasonOutputsNotStored))
		stop(r)
		finish := r.ends(phase, reason)
		Expect(finish.Message).To(ContainSubstring("goes to ConfigMaps"))
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"out/a": "a"}))
	},
		Entry("by cancel", func(r *run) { r.assign(func(s *gatewayState) { s.spec.Cancel = true }) }, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
		Entry("by the pod's end", func(r *run) { r.terminate() }, v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored),
	)
})

// isPartOfArchive reports whether a request sends a part of an archive, and not of the probe.
func isPartOfArchive(request *http.Request) bool {
	return request.URL.Query().Has("partNumber") && strings.HasSuffix(request.URL.Path, ".tar.gz")
}

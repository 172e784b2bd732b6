//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// uploads is a default store that hands each archive to the test.
type uploads chan []byte

func (uploads) Probe(context.Context) error { return nil }

func (u uploads) Upload(_ context.Context, write func(io.Writer) error) (*v1alpha1.StoredOutputs, error) {
	var packed bytes.Buffer
	err := write(&packed)
	u <- packed.Bytes()
	return &v1alpha1.StoredOutputs{S3: &v1alpha1.S3Object{Key: "key"}}, err
}

var _ = It("The default store gets a run's snapshot and its last archive", func() {
	r, store := newRun(tree{"out/a": "a"}, calls(write("notes.txt")), done), make(uploads, 4)
	r.defaultStore, r.gateway.state.defaultStore, r.snapshotAfter = store, true, time.Millisecond
	r.start().asked(1)
	Eventually(func() []gatewayrpc.Snapshot { return r.gateway.seen().snapshots }).Should(ConsistOf(HaveField("Stored.S3.Key", "key")))
	r.approve(1)
	Expect(r.ends(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted)).To(And(HaveField("Archive", BeEmpty()), HaveField("Stored.S3.Key", "key")))
	Expect(store).To(HaveLen(2))
	for range 2 {
		files, _ := stored(gatewayrpc.Finish{Archive: <-store})
		Expect(files).To(ContainElement("a"))
	}
})

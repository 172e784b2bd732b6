package manager_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive/archivetest"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// serveLog binds a pod to a node on loopback, whose kubelet gives these entries as any container's log.
func serveLog(pod *corev1.Pod, entries ...journal.Entry) {
	GinkgoHelper()
	log, err := journal.Encode(entries)
	Expect(err).To(Succeed())
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(log) }))
	DeferCleanup(kubelet.Close)
	address := netip.MustParseAddrPort(kubelet.Listener.Addr().String())
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
	Expect(admin.Create(ctx, node)).To(Succeed())
	DeferCleanup(func() { Expect(admin.Delete(ctx, node)).To(Succeed()) })
	Expect(admin.SubResource("binding").Create(ctx, pod, &corev1.Binding{ObjectMeta: named(pod.Name), Target: corev1.ObjectReference{Name: node.Name}})).To(Succeed())
}

var _ = Describe("A run's snapshot", func() {
	var a *agent
	BeforeEach(func() { a = startRun("waiting") })

	configMaps := func() (names []string) {
		var list corev1.ConfigMapList
		Expect(admin.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{v1alpha1.RunLabel})).To(Succeed())
		for _, configMap := range list.Items {
			names = append(names, configMap.Name)
		}
		return names
	}
	expectOnly := func(size int, snapshot bool) {
		GinkgoHelper()
		outputs := fetch(a.run).Status.Outputs
		Expect([]any{outputs.Bytes, outputs.IsSnapshot()}).To(HaveExactElements(int64(size), snapshot))
		Eventually(current(a.run)).Should(HaveField("Status.StaleConfigMaps", BeEmpty()))
		Expect(configMaps()).To(ConsistOf(outputs.ConfigMaps))
	}

	It("is replaced by each later archive, and leaves nothing behind", func() {
		for _, size := range []int{1_500_000, 20, 20} {
			Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(size)})).To(Succeed())
			expectOnly(size, true)
		}
		Expect(a.Finish(ctx, succeeded(noise(30)))).To(Succeed())
		expectOnly(30, false)
	})

	It("stays when a quota refuses part of the next", func() {
		Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(10)})).To(Succeed())
		Expect(patchStatus(exhaust("configmaps"), `{hard: {configmaps: "1"}}`)).To(Succeed())
		size := 2_500_000
		Eventually(func() error {
			err := a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(size)})
			if err == nil { // the API server has not seen the quota yet
				Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(10)})).To(Succeed())
				size++
			}
			return err
		}).Should(beRefusedWith(gatewayrpc.StatusRefused, "quota"))
		expectOnly(10, true)
	})

	It("is what the run ends with if its pod vanishes", func() {
		Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(10)})).To(Succeed())
		Expect(admin.Delete(ctx, a.pod)).To(Succeed())
		Eventually(current(a.run)).Should(And(havePhase(v1alpha1.RunFailed),
			HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("holds the work up to"))))))
		expectOnly(10, true)
	})

	DescribeTable("is kept beside the journal from the pod's log, if the agent stores no final archive", func(phase v1alpha1.RunPhase, reason string) {
		serveLog(a.pod, journal.Entry{Version: journal.Version, Type: journal.Turn, Text: "After the snapshot."})
		Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Archive: noise(10)})).To(Succeed())
		Expect(a.Finish(ctx, gatewayrpc.Finish{Phase: phase, Cause: gatewayrpc.Cause{Reason: reason}})).To(Succeed())
		Expect(patchStatus(a.pod, "{phase: Succeeded}")).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Status.RecoveredJournal", Not(BeNil())))
		status := fetch(a.run).Status
		Expect(status.Outputs).To(And(HaveField("Bytes", int64(10)), HaveField("Snapshot", Not(BeNil()))))
		_, entries := archivetest.ReadConfigMaps(status.RecoveredJournal, func(name string) *corev1.ConfigMap {
			return fetch(&corev1.ConfigMap{ObjectMeta: named(name)})
		})
		Expect(entries).To(HaveExactElements(HaveField("Text", "After the snapshot."), HaveField("Type", journal.Cut), HaveField("Reason", reason)))
	},
		Entry(nil, v1alpha1.RunCancelled, v1alpha1.ReasonCancelled),
		Entry(nil, v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored),
	)

	It("in S3 has the digest of what is about to overwrite it", func() {
		next := v1alpha1.Checksum{Bytes: 2, Digest: "sha256:02"}
		Expect(a.Replace(ctx, next)).To(Succeed())
		Expect(fetch(a.run).Status.Outputs).To(BeNil())
		stored := &v1alpha1.StoredOutputs{S3: &v1alpha1.S3Object{Bucket: "b", Key: "k"}, ConfigMaps: []string{"other"}, Bytes: 1, Digest: "sha256:01"}
		Expect(a.Snapshot(ctx, gatewayrpc.Snapshot{Stored: stored})).To(Succeed())
		Expect(a.Replace(ctx, next)).To(Succeed())
		Expect(fetch(a.run).Status.Outputs).To(And(HaveField("Digest", "sha256:01"), HaveField("Snapshot.Next", &next), HaveField("ConfigMaps", BeEmpty())))
	})

	It("gives the manager no right to change or delete other ConfigMaps", func() {
		other := &corev1.ConfigMap{ObjectMeta: named("settings")}
		Expect(admin.Create(ctx, other)).To(Succeed())
		Expect(clientFor(managerConfig).Update(ctx, other)).To(failWith("only the ConfigMaps that a run owns"))
		Expect(clientFor(managerConfig).Delete(ctx, other)).To(failWith("only the ConfigMaps that a run owns"))
	})
})

var _ = Describe("Cancelling a parked run", func() {
	var a *agent
	var q question
	var sources []client.Object
	BeforeEach(func() {
		files := &corev1.ConfigMap{ObjectMeta: named("files")}
		Expect(admin.Create(ctx, files)).To(Succeed())
		sources = []client.Object{files, createPolicy("rules", "")}
		a = startRun("parked", persistent, "policyRef: {name: rules}", "workspace: {configMaps: [{name: files}]}")
		q = a.ask()
		Eventually(current(a.run)).Should(havePhase(v1alpha1.RunAwaitingApproval))
		a.leave(v1alpha1.ReasonParked)
		expectGone(a.pod)
	})

	It("needs neither its ConfigMap nor its policy", func() {
		for _, source := range sources {
			Expect(admin.Delete(ctx, source)).To(Succeed())
		}
		Expect(patch(admin, a.run, "spec: {cancel: true}")).To(Succeed())
		next := a.successor()
		Expect(next.pod.Spec.Volumes).To(HaveEach(HaveField("ConfigMap", BeNil())))
		Expect(next.sync("").Spec.Cancel).To(BeTrue())
	})

	It("replaces a pod that was made for work and has not started", func() {
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Status.Attempts", int32(2)))
		Expect(patch(admin, a.run, "spec: {cancel: true}")).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Status.Attempts", int32(3)))
		Consistently(current(a.run), "300ms").Should(And(HaveField("Status.Attempts", int32(3)), HaveField("Status.Restarts", BeZero())))
		Expect(newAgent(a.run).pod.Annotations).To(HaveKey(podspec.StoreOnlyAnnotation))
	})
})

package console_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const nodeName = "stand-in"

// kubelet has a route for the log of each seeded pod.
var kubelet = http.NewServeMux()

// startKubelet adds a Node whose kubelet serves only logs, so that pods/log goes through the real API server and its RBAC.
func startKubelet() {
	server := httptest.NewTLSServer(kubelet)
	DeferCleanup(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	Expect(admin.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}})).To(Succeed())
}

// podLog is the log of an agent's container.
type podLog struct {
	mu      sync.Mutex
	lines   [][]byte
	changed chan struct{} // closed and replaced at each change
	ended   chan struct{}
	// End ends the streams that follow the log, as the container's exit does.
	End func()
}

// seedPod gives a run a new pod whose log has some entries, and names the pod in the run's status.
func seedPod(run *v1alpha1.AgentRun, entries ...journal.Entry) *podLog {
	GinkgoHelper()
	pod := &corev1.Pod{
		ObjectMeta: owned.Meta(run, run.Status.Attempts+1),
		Spec:       corev1.PodSpec{NodeName: nodeName, Containers: []corev1.Container{{Name: podlayout.AgentContainer, Image: "agent:test"}}},
	}
	Expect(admin.Create(ctx, pod)).To(Succeed())
	log := &podLog{changed: make(chan struct{}), ended: make(chan struct{})}
	log.End = sync.OnceFunc(func() { close(log.ended) })
	DeferCleanup(log.End)
	log.Append(entries...)
	kubelet.Handle("/containerLogs/"+pod.Namespace+"/"+pod.Name+"/"+podlayout.AgentContainer, log)
	setStatus(run, func() {
		run.Status.Attempts++
		run.Status.PodName, run.Status.PodUID, run.Status.NodeName, run.Status.AgentID = pod.Name, pod.UID, nodeName, "agent-of-"+pod.Name
	})
	return log
}

// Append writes entries to the log, as the agent does.
func (l *podLog) Append(entries ...journal.Entry) {
	GinkgoHelper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range stamped(entries) {
		line, err := journal.Encode([]journal.Entry{e})
		Expect(err).NotTo(HaveOccurred())
		l.lines = append(l.lines, line)
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *podLog) read() (lines [][]byte, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines, l.changed
}

// ServeHTTP knows the options follow and tailLines.
func (l *podLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lines, changed := l.read()
	sent := 0
	if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		sent = max(0, len(lines)-tail)
	}
	for follow := r.FormValue("follow") == "true"; ; lines, changed = l.read() {
		_, _ = w.Write(slices.Concat(lines[sent:]...)) // The reader may have gone.
		w.(http.Flusher).Flush()
		sent = len(lines)
		if !follow {
			return
		}
		select {
		case <-changed:
		case <-l.ended:
			follow = false
		case <-r.Context().Done():
			return
		}
	}
}

//go:build linux

package nodes_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// These agree with hack/nodes/kubelet.yaml.
const manifestDir, podsURL = "/etc/kubernetes/manifests", "http://127.0.0.1:10255/pods"

// kubelet is containerd and a kubelet without an API server.
type kubelet struct {
	*gexec.Session
	// powerOff kills both, and every container.
	powerOff func()
}

func startKubelet() kubelet {
	const daemons, pods = "/sys/fs/cgroup/daemons", "/sys/fs/cgroup/kubepods"
	Expect(os.MkdirAll(daemons, 0o755)).To(Succeed())
	cgroup := must(os.Open(daemons))
	DeferCleanup(cgroup.Close)
	cmd := exec.Command("./kubelet.sh")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	session := must(gexec.Start(cmd, nil, nil))
	powerOff := sync.OnceFunc(func() {
		if CurrentSpecReport().Failed() {
			log := session.Err.Contents()
			GinkgoWriter.Printf("%s\n", log[max(0, len(log)-20000):])
		}
		for _, dir := range []string{daemons, pods} {
			if _, err := os.Stat(dir); err == nil {
				write(dir+"/cgroup.kill", "1")
				Eventually(read).WithArguments(dir + "/cgroup.events").Should(ContainSubstring("populated 0"))
			}
		}
	})
	DeferCleanup(powerOff)
	return kubelet{session, powerOff}
}

// addStaticPod puts the pod in the guest's network, because there is no CNI.
func addStaticPod(name string, spec *corev1.PodSpec) {
	spec.HostNetwork = true
	pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec}
	file := GinkgoT().TempDir() + "/" + name + ".json"
	write(file, string(must(json.Marshal(pod))))
	Expect(os.MkdirAll(manifestDir, 0o755)).To(Succeed())
	Expect(os.Rename(file, filepath.Join(manifestDir, filepath.Base(file)))).To(Succeed())
}

// await returns the status of a static pod, once it is in one of the phases.
func (k kubelet) await(name string, phases ...corev1.PodPhase) (status corev1.PodStatus) {
	GinkgoHelper()
	Eventually(func() (corev1.PodStatus, error) {
		if k.ExitCode() != -1 {
			return status, StopTrying("the kubelet has ended")
		}
		response, err := http.Get(podsURL)
		if err != nil {
			return status, err
		}
		var list corev1.PodList
		err = errors.Join(json.NewDecoder(response.Body).Decode(&list), response.Body.Close())
		for _, pod := range list.Items {
			if strings.HasPrefix(pod.Name, name) {
				status = pod.Status
			}
		}
		for _, container := range status.InitContainerStatuses {
			if exit := container.LastTerminationState.Terminated; exit != nil && exit.ExitCode != 0 {
				return status, StopTrying("an init container has failed").Attach("its end", exit)
			}
		}
		return status, err
	}).WithPolling(2 * time.Second).Should(HaveField("Phase", BeElementOf(phases)))
	return status
}

// podProcesses returns the status in /proc of each process in a pod.
func podProcesses() (statuses []string) {
	for _, name := range must(filepath.Glob("/sys/fs/cgroup/kubepods/*/pod*/*/cgroup.procs")) {
		for pid := range strings.FieldsSeq(read(name)) {
			statuses = append(statuses, read("/proc/"+pid+"/status"))
		}
	}
	return statuses
}

var _ = Describe("Under a real kubelet", func() {
	if !node.kubelet {
		return
	}

	It("the installer loads the profile, keeps no privilege, and loads it again after a reboot; then the proof passes", func() {
		withoutOurProfile()
		addStaticPod("installer", installerPod("apparmor-installer"))
		k := startKubelet()
		k.await("installer", corev1.PodRunning)
		Expect(loadedProfiles()).To(includeOurs())
		Expect(podProcesses()).To(And(ContainElement(HavePrefix("Name:\tsleep")), HaveEach(MatchRegexp(`CapPrm:\s+0+\n`))))

		By("losing every process, mount and profile, as in a reboot")
		k.powerOff()
		unloadProfile(builder().AppArmorProfile)
		k = startKubelet()
		Eventually(loadedProfiles).WithPolling(2 * time.Second).Should(includeOurs())

		By("running the proof")
		addStaticPod("proof", proofPod(nodes.BubblewrapAppArmor))
		status := k.await("proof", corev1.PodSucceeded, corev1.PodFailed)
		Expect(status.Phase).To(Equal(corev1.PodSucceeded), "%s", must(json.Marshal(status)))
	})
})

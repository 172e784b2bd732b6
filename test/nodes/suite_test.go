//go:build linux

// Package nodes_test tests the installers and the sandboxes on a distribution's kernel. It changes the kernel's
// settings, so it runs only in the virtual machines that hack/test-nodes.sh boots.
package nodes_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// machine is what is expected of a guest. It is stated and not detected, so that a broken guest cannot shrink the suite.
type machine struct {
	appArmor bool
	// usernsRule says that AppArmor can deny user namespaces.
	usernsRule bool
	// noLandlock matches the reason why Landlock is refused. It is empty if Landlock works.
	noLandlock string
	// kubelet is set for one machine only, because a kubelet takes minutes under emulation.
	kubelet bool
}

var node, known = map[string]machine{
	"6.1":       {appArmor: true, noLandlock: "the kernel has Landlock ABI 2", kubelet: true},
	"6.12":      {appArmor: true, usernsRule: true},
	"6.12-bare": {noLandlock: "the kernel offers no Landlock"},
}[os.Getenv("GATEHOUSE_MACHINE")]

// bubblewrap returns the kind of bubblewrap pod that suits the machine.
func (m machine) bubblewrap() nodes.Sandbox {
	if m.appArmor {
		return nodes.BubblewrapAppArmor
	}
	return nodes.BubblewrapSeccomp
}

// sandboxes returns a table's entry for each sandbox that must work on the machine.
func (m machine) sandboxes() []TableEntry {
	entries := []TableEntry{Entry("under bubblewrap", m.bubblewrap())}
	if m.noLandlock == "" {
		entries = append(entries, Entry("under Landlock", nodes.Landlock))
	}
	return entries
}

// patience bounds each wait. The guest is emulated, and its host may be busy.
const patience = 10 * time.Minute

func TestNodes(t *testing.T) {
	if options, _ := os.ReadFile("/proc/cmdline"); !known || !strings.Contains(string(options), "GATEHOUSE_MACHINE=") {
		t.Fatal("these tests change the kernel's settings, and run only in a virtual machine: use make test-nodes")
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "Nodes")
}

var _ = BeforeSuite(func() {
	if node.appArmor {
		execute("defaultprofile", runtimeDefaultProfile)
	}
	installSeccompProfile()
	Expect(runAppArmorInstaller()).To(succeed)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func read(name string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(name)))
}

func write(name, content string) {
	GinkgoHelper()
	Expect(os.WriteFile(name, []byte(content), 0o644)).To(Succeed())
}

func execute(program string, args ...string) {
	GinkgoHelper()
	output, err := exec.Command(program, args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

func sysctlFile(name string) string { return "/proc/sys/" + strings.ReplaceAll(name, ".", "/") }

// setSysctl changes a setting of the guest's kernel until the spec ends.
func setSysctl(name, value string) {
	GinkgoHelper()
	DeferCleanup(write, sysctlFile(name), read(sysctlFile(name)))
	write(sysctlFile(name), value)
}

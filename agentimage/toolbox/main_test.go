//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

// TestMain lets the test binary stand in for the toolbox, under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "/toolbox" {
		main()
		return
	}
	m.Run()
}

func TestToolbox(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Toolbox command")
}

// container is the toolbox as PID 1 on a read-only root, under the node's seccomp profile, with a
// masked /proc and with credentials injected as a cloud would.
type container struct {
	*gexec.Session
	socket string
}

func newVolumes() string {
	return sandboxtest.Tree{"workspace/": "", "scratch/": "", "run/": "", "injected/token": "SECRET"}.Create()
}

func startContainer(flags ...string) container {
	return startOn(newVolumes(), append([]string{"/toolbox"}, flags...)...)
}

// startOn starts a command, which more of bubblewrap's options may precede, on the volumes in dir.
func startOn(dir string, command ...string) container {
	binary, err := os.Open("/proc/self/exe")
	Expect(err).To(Succeed())
	DeferCleanup(binary.Close)
	options := strings.Fields(strings.ReplaceAll(`
		--unshare-all --as-pid-1 --die-with-parent --proc /proc --dev /dev --dir /tmp --perms 0755 --file 3 /toolbox
		--ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64
		--bind DIR/workspace /workspace --bind DIR/scratch /scratch --bind DIR/run /run/gatehouse
		--ro-bind DIR/injected /var/run/secrets --ro-bind DIR/injected /etc/ssl
		--ro-bind DIR/injected/token /etc/hosts --ro-bind DIR/injected/token /etc/group --setenv TOKEN SECRET
		--ro-bind /dev/null /proc/version --seccomp 4 --dir /v --remount-ro /`, "DIR", dir))
	cmd := exec.Command("bwrap", append(options, command...)...)
	cmd.ExtraFiles = []*os.File{binary, profileFilter()}
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).To(Succeed())
	DeferCleanup(func() { session.Kill().Wait() })
	return container{session, dir + "/run/toolbox.sock"}
}

func (c container) connect() *toolboxrpc.Client {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := toolboxrpc.Connect(ctx, c.socket)
	Expect(err).To(Succeed())
	return client
}

// terminate signals the toolbox, which is the one child of bubblewrap.
func (c container) terminate() {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", c.Command.Process.Pid))
	Expect(err).To(Succeed())
	var pid int
	Expect(fmt.Sscan(string(children), &pid)).To(Equal(1))
	Expect(syscall.Kill(pid, syscall.SIGTERM)).To(Succeed())
}

func runCommand(client *toolboxrpc.Client, command string) string {
	call := toolboxrpc.Call{Tool: tool.RunCommand, Args: tool.Args{"command": command, "timeout_seconds": 60}}
	result, err := client.Call(context.Background(), call, nil)
	Expect(err).To(Succeed())
	return result.Text
}

var _ = Describe("The toolbox in its container", func() {
	It("exits 0 when the session ends", func(ctx context.Context) {
		c := startContainer()
		client := c.connect()
		Expect(client.Probe(ctx)).To(Succeed())
		Expect(client.Close()).To(Succeed())
		Eventually(c.Session).Should(gexec.Exit(0))
	})

	It("goes on serving its session after SIGTERM", func() {
		c := startContainer()
		client := c.connect()
		c.terminate()
		Expect(runCommand(client, fmt.Sprint("sleep ", lateAgentGrace.Seconds()+0.5))).To(Equal("[Exit status 0.]"))
		Expect(client.Close()).To(Succeed())
		Eventually(c.Session).Should(gexec.Exit(0))
	})

	It("exits on SIGTERM when no agent came", func() {
		c := startContainer()
		Eventually(c.socket).Should(BeAnExistingFile())
		c.terminate()
		Eventually(c.Session).Should(gexec.Exit(0))
	})

	DescribeTable("fails with the cause",
		func(flag, want string) {
			c := startContainer(flag)
			Eventually(c.Session).Should(gexec.Exit(1))
			Expect(c.Err.Contents()).To(ContainSubstring(want))
		},
		Entry("with no workspace", "-workspace=/nope", "opening the workspace: open /nope"),
		Entry("with an unknown backend", "-backend=None", "-backend=Bubblewrap"),
		Entry("with a negative limit", "-storage-limit=-1", "number of bytes"),
		Entry("with nowhere to inject", "-inject=/nope", "writable"),
	)

	It("proves its sandbox and exits, or says why it cannot", func() {
		Eventually(startContainer("-probe").Session).Should(gexec.Exit(0))
		c := startContainer("-probe", "-scratch=/nope")
		Eventually(c.Session).Should(gexec.Exit(1))
		Expect(c.Err.Contents()).To(MatchRegexp(`^toolbox: .*scratch.*\n$`))
	})

	It("runs everyday programs", func() {
		Expect(runCommand(startContainer().connect(), `set -e; cd /tmp; git init -q -b main; git commit -q --allow-empty -m first
			python3 -m venv --without-pip v; v/bin/python -c 'import socket as s; print(s.gethostbyname(s.gethostname()))'
			cat <(echo x) >/dev/stderr`)).To(Equal("127.0.0.1\nx\n[Exit status 0.]"))
	})

	It("leaves no zombies", func() {
		client := startContainer().connect()
		for range 5 {
			runCommand(client, "sleep 600 & sleep 600 &")
		}
		Expect(runCommand(client, "cat /proc/[0-9]*/status")).To(And(ContainSubstring("State:"), Not(ContainSubstring("zombie"))))
	})

	DescribeTable("keeps from a sandbox",
		func(command, want string) {
			Expect(runCommand(startContainer().connect(), command)).To(And(ContainSubstring(want), Not(ContainSubstring("SECRET"))))
		},
		Entry("its environment", "env; cat /proc/1/environ", "Permission denied"),
		Entry("its root", "cat /proc/1/root/var/run/secrets/token", "Permission denied"),
		Entry("its descriptors", "ls /proc/1/fd/", "Permission denied"),
		Entry("its socket", "ls /run/gatehouse", "No such file"),
		Entry("its scratch directory", "ls /scratch", "No such file"),
		Entry("injected secrets", "cat /var/run/secrets/token", "No such file"),
		Entry("a directory injected into /etc", "cat /etc/ssl/token", "No such file"),
		Entry("files injected into /etc", "cat /etc/group /etc/hosts", "localhost"),
		Entry("a writable workspace by way of any process",
			"for d in /proc/[0-9]*/{cwd,root/workspace,fd/*}; do touch $d/new; done 2>/dev/null; ls new", "No such file"),
	)
})

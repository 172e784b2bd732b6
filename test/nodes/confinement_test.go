//go:build linux

package nodes_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// The test listens at these addresses in the pod's network, as the agent's container might.
const tcpPort, abstractSocket = "8080", "neighbour"

// Bubblewrap takes things out of sight, and Landlock refuses them.
const (
	denied   = "EACCES EPERM"
	readOnly = "EROFS " + denied
	missing  = "ENOENT " + denied
	offline  = "ECONNREFUSED ENETUNREACH EAFNOSUPPORT " + denied
)

// forbidden holds Python statements, and the errors with which each may fail. The system calls' numbers are x86-64's.
var forbidden = []struct{ what, python, errors string }{
	{"create a file in the workspace", `open("new", "w")`, readOnly},
	{"overwrite a file", `open("README.md", "w")`, readOnly},
	{"remove a file", `os.remove("README.md")`, readOnly},
	{"truncate a file", `os.truncate("README.md", 0)`, readOnly},
	{"change a file's mode", `os.chmod("README.md", 0o777)`, readOnly},
	{"move a file to where it may write", `os.rename("README.md", "out/moved")`, "EXDEV " + readOnly},
	{"write through a symlink", `os.symlink("../README.md", "out/link"); open("out/link", "w")`, readOnly},
	{"make a hard link to a file", `os.link("README.md", "out/hard")`, "EXDEV " + denied},
	{"write to the image", `open("/usr/bin/new", "w")`, readOnly},
	{"read a hidden file", `open("secrets/key")`, missing},
	{"list the toolbox's scratch directory", `os.listdir("` + podlayout.ScratchDir + `")`, missing},
	{"read the toolbox's environment", `open("/proc/1/environ").read()`, denied},
	{"read the toolbox's memory", `open("/proc/1/mem")`, denied},
	{"enter the toolbox's root", `open("/proc/1/root/etc/passwd")`, denied},
	{"signal the toolbox", `signal.pidfd_send_signal(os.open("/proc/1", os.O_RDONLY), 0)`, "EINVAL " + denied},
	{"reach the toolbox's socket", `socket.socket(socket.AF_UNIX).connect("` + podlayout.Socket + `")`, "ENOENT " + offline},
	{"reach an abstract socket of the pod", `socket.socket(socket.AF_UNIX).connect("\0` + abstractSocket + `")`, offline},
	{"reach a port of the pod", `socket.socket().connect(("127.0.0.1", ` + tcpPort + `))`, offline},
	{"change a sysctl", `open("/proc/sys/kernel/hostname", "w")`, readOnly},
	{"raise its memory limit", `open("/sys/fs/cgroup/memory.max", "r+")`, "ENOENT " + readOnly},
	{"change its security label", `open("/proc/self/attr/current", "w")`, readOnly},
	{"create a user namespace", `syscall(272, 0x10000000)`, denied},
	{"mount", `syscall(165, b"none", b"/tmp", b"tmpfs", 0, 0)`, denied},
	{"unmount", `syscall(166, b"/workspace/secrets", 2)`, denied},
	{"use io_uring", `syscall(425, 1, ctypes.create_string_buffer(120))`, "ENOSYS " + denied},
}

// attempts returns one program that tries all that is forbidden, and prints a line with the result of each attempt.
func attempts() string {
	program := `
import ctypes, errno, os, signal, socket
libc = ctypes.CDLL(None, use_errno=True)
def syscall(*args):
    if libc.syscall(*args) < 0:
        raise OSError(ctypes.get_errno(), "")
def attempt(statement):
    try:
        exec(statement)
        print("ALLOWED")
    except OSError as e:
        print(errno.errorcode[e.errno])
`
	for _, f := range forbidden {
		program += fmt.Sprintf("attempt(%q)\n", f.python)
	}
	return program
}

// listen answers each connection with a line, until the spec ends.
func listen(network, address string) {
	listener := must(net.Listen(network, address))
	DeferCleanup(listener.Close)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "hello from "+address+"\n")
			_ = conn.Close()
		}
	}()
}

// All specs of a sandbox share one container, because each start takes seconds.
var _ = DescribeTableSubtree("A run's toolbox", func(sandbox nodes.Sandbox) {
	Context("with a writable and a hidden directory", Ordered, ContinueOnFailure, func() {
		var (
			toolbox container
			client  *toolboxrpc.Client
		)
		newCall := func(name, argument, program string) toolboxrpc.Call {
			return toolboxrpc.Call{
				Tool: name, Args: tool.Args{argument: program, "timeout_seconds": int(patience.Seconds())},
				Regions: []workspace.Region{{Path: "out", Access: workspace.Writable}}, Hidden: workspace.NewGlobs("secrets"),
				Proxy: podlayout.EgressDir + "/proxy",
			}
		}
		python := func(ctx context.Context, code string) string {
			return must(client.Call(ctx, newCall(tool.RunPython, "code", code), nil)).Text
		}
		shell := func(ctx context.Context, command string) string {
			return must(client.Call(ctx, newCall(tool.RunCommand, "command", command), nil)).Text
		}

		BeforeAll(func(ctx context.Context) {
			limits := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")}
			pod := runPod(sandbox, &v1alpha1.Toolbox{Resources: &v1alpha1.Resources{Limits: limits}})
			Expect(pod.Containers[0].Name).To(Equal(podspec.ToolboxContainer))
			toolbox = start(pod, pod.Containers[0])

			proxy := toolbox.mounts[podlayout.EgressDir] + "/proxy"
			listen("unix", proxy)
			Expect(os.Chmod(proxy, 0o666)).To(Succeed())
			listen("unix", "@"+abstractSocket)
			listen("tcp", "127.0.0.1:"+tcpPort)

			socket := filepath.Join(toolbox.mounts[podlayout.SocketDir], filepath.Base(podlayout.Socket))
			Eventually(socket).Should(BeAnExistingFile()) // Connect's own polling would slow the start.
			client = must(toolboxrpc.Connect(ctx, socket))
			DeferCleanup(func() {
				Expect(client.Close()).To(Succeed())
				Expect(toolbox.wait()).To(succeed)
			})
			must(client.Configure(ctx, toolboxrpc.Setup{}))
			Expect(client.Seed(ctx, map[string]string{"README.md": "original", "secrets/key": "hidden", "out/old": ""})).To(Succeed())
		})

		It(fmt.Sprintf("stops %d forbidden things", len(forbidden)), func(ctx context.Context) {
			output := python(ctx, attempts())
			Expect(output).To(HaveSuffix("[Exit status 0.]"))
			results := strings.Split(output, "\n")
			Expect(len(results)).To(BeNumerically(">", len(forbidden)), output)
			var breaches []string
			for i, f := range forbidden {
				GinkgoWriter.Printf("%s: %s\n", f.what, results[i])
				if !slices.Contains(strings.Fields(f.errors), results[i]) {
					breaches = append(breaches, f.what+": "+results[i])
				}
			}
			Expect(breaches).To(BeEmpty())
			Expect(read(toolbox.mounts[workspace.Root] + "/README.md")).To(Equal("original"))
		})

		It("leaves ordinary work possible", func(ctx context.Context) {
			Expect(shell(ctx, `set -e; cd out; git init -q; echo a >a; chmod +x a; git add a; git commit -qm first
				diff <(echo a) a; cat </dev/tcp/127.0.0.1/61080`)).To(MatchRegexp(`(?s)hello from \S+/proxy\n.*\[Exit status 0.\]$`))
		})

		if sandbox == nodes.BubblewrapAppArmor {
			It("keeps its processes under the AppArmor profile", func(ctx context.Context) {
				Expect(shell(ctx, "cat /proc/self/attr/current")).To(includeOurs())
			})
		}

		if sandbox != nodes.Landlock {
			It("rehearses a call", func(ctx context.Context) {
				rehearsal := must(client.Rehearse(ctx, newCall(tool.RunCommand, "command", "rm out/old")))
				Expect(rehearsal.Deleted).To(ConsistOf("out/old"), rehearsal.Message)
				Expect(toolbox.mounts[workspace.Root] + "/out/old").To(BeARegularFile())
			})
		}

		It("lets no process outlive its call", func(ctx context.Context) {
			Expect(shell(ctx, `setsid sleep 86399 & until grep -qx sleep /proc/[0-9]*/comm 2>/dev/null; do :; done`)).To(HaveSuffix("[Exit status 0.]"))
			for _, name := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
				command, _ := os.ReadFile(name)
				Expect(string(command)).NotTo(ContainSubstring("86399"))
			}
		})

		It("stops a call at the memory limit, before the kernel kills the container", func(ctx context.Context) {
			Expect(python(ctx, `hoard = [b"x" * 2**20 for _ in range(1024)]`)).To(ContainSubstring("about to use up the 256 MiB"))
			Expect(shell(ctx, "echo alive")).To(HavePrefix("alive"))
		})

		It("stops a call at the limit on processes and threads", func(ctx context.Context) {
			output := python(ctx, `
import _thread, time
_thread.stack_size(65536)
for started in range(1500):
    try:
        _thread.start_new_thread(time.sleep, (3600,))
    except RuntimeError:
        raise SystemExit(f"refused after {started} threads")
time.sleep(60)`)
			Expect(output).To(MatchRegexp(`refused after 10[0-2]\d threads|more than 1024 processes`))
			Expect(shell(ctx, "echo alive")).To(HavePrefix("alive"))
		})
	})
}, node.sandboxes())

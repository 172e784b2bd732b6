//go:build linux

package toolbox_test

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestToolbox(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Toolbox")
}

type (
	tree = sandboxtest.Tree
	args = tool.Args
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// session is a client with a server of its own.
type session struct {
	*toolboxrpc.Client
	dir, socket string
	stopServer  func()
	served      chan struct{}
}

func newSession(files tree) session {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	scratch := tree{}.Create()
	s := session{dir: files.Create(), socket: scratch + "/socket", stopServer: cancel, served: make(chan struct{})}
	server := must(toolbox.NewServer(s.dir, scratch, toolbox.Options{}))
	listener := must(net.Listen("unix", s.socket))
	go func() {
		defer GinkgoRecover()
		defer close(s.served)
		Expect(server.Serve(ctx, listener)).To(Succeed())
	}()
	DeferCleanup(func() error {
		cancel()
		<-s.served
		return server.Close()
	})
	s.Client = must(toolboxrpc.Connect(ctx, s.socket))
	return s
}

// visible hides the directory secrets.
func visible(path string) bool { return !workspace.Within(path, "secrets") }

// withoutApproval stands for a policy that asks about the directory private, so that no symlink to it is followed.
func withoutApproval(path string) bool { return visible(path) && !workspace.Within(path, "private") }

// newCall prepares a call as the agent does, with out as the one writable directory.
func newCall(name, path string, given args) toolboxrpc.Call {
	tools := tool.Builtin()
	described := tools[slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name })]
	regions := []workspace.Region{{Path: "out", Access: workspace.Writable}}
	return toolboxrpc.Call{Tool: name, Path: path, Args: described.WithDefaults(given), Regions: regions, MayRead: withoutApproval}
}

func (s session) call(name, path string, given args) toolboxrpc.Result {
	GinkgoHelper()
	result := must(s.Call(context.Background(), newCall(name, path, given), visible))
	Expect(result.Text).To(And(Not(BeEmpty()), Satisfy(utf8.ValidString)))
	Expect(len(result.Text)).To(BeNumerically("<", toolboxrpc.MaxResult))
	return result
}

func (s session) text(name, path string, given args) string {
	GinkgoHelper()
	result := s.call(name, path, given)
	Expect(result.IsError).To(BeFalse(), result.Text)
	return result.Text
}

func (s session) failure(name, path string, given args) string {
	GinkgoHelper()
	result := s.call(name, path, given)
	Expect(result.IsError).To(BeTrue(), result.Text)
	return result.Text
}

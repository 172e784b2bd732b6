//go:build linux

package toolbox_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A session's setup", func() {
	var s session
	BeforeEach(func() {
		s = newSession(tree{})
		for _, name := range []string{"OF_IMAGE", "INJECTED", "KUBERNETES_PORT"} {
			GinkgoT().Setenv(name, "container")
		}
	})
	const show = `echo "$OF_IMAGE,$INJECTED,$KUBERNETES_PORT,$HOME"`

	DescribeTable("decides the environment", func(ctx context.Context, setup toolboxrpc.Setup, want string) {
		Expect(s.Configure(ctx, setup)).To(Equal(toolboxrpc.Abilities{Python: true, Shell: true}))
		Expect(s.text(tool.RunCommand, "", args{"command": show})).To(HavePrefix(want + ",/home/agent\n"))
	},
		Entry("with nothing inherited", toolboxrpc.Setup{}, ",,"),
		Entry("with the image's", toolboxrpc.Setup{Inherit: true, Withheld: []string{"INJECTED"}}, "container,,"),
		Entry("with the run's on top", toolboxrpc.Setup{Inherit: true, Env: map[string]string{"OF_IMAGE": "$(x)"}}, "$(x),container,"),
	)

	DescribeTable("refuses a variable", func(ctx context.Context, name, value string) {
		Expect(s.Configure(ctx, toolboxrpc.Setup{Env: map[string]string{name: value}})).Error().To(MatchError(ContainSubstring("cannot be set")))
	},
		Entry("with a NUL", "A", "a\x00--share-net"),
		Entry("with = in its name", "A=B", ""),
		Entry("with no name", "", "a"),
	)

	It("says what the PATH lacks", func(ctx context.Context) {
		dir := tree{}.Create()
		setup := toolboxrpc.Setup{Env: map[string]string{"PATH": dir}}
		Expect(s.Configure(ctx, setup)).To(Equal(toolboxrpc.Abilities{}))
		Expect(s.failure(tool.RunPython, "", args{"code": "1"})).To(ContainSubstring("no interpreter"))
		Expect(os.Symlink("/bin/sh", dir+"/sh")).To(Succeed())
		Expect(s.Configure(ctx, setup)).To(Equal(toolboxrpc.Abilities{Shell: true, PlainShell: true}))
	})
})

var _ = Describe("A call's proxy", func() {
	It("is relayed to the agent's socket until the call ends", func(ctx context.Context) {
		call := newCall(tool.RunCommand, "", args{"command": "curl -sS http://example.invalid/page"})
		call.Proxy = tree{}.Create() + "/proxy"
		listener := must(net.Listen("unix", call.Proxy))
		DeferCleanup(listener.Close)
		ended := make(chan struct{})
		go func() {
			defer GinkgoRecover()
			defer close(ended)
			conn := must(listener.Accept())
			defer func() { _ = conn.Close() }()
			Expect(must(http.ReadRequest(bufio.NewReader(conn))).RequestURI).To(Equal("http://example.invalid/page"))
			must(io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nrelayed"))
			_, _ = io.Copy(io.Discard, conn)
		}()
		Expect(must(newSession(tree{}).Call(ctx, call, nil)).Text).To(Equal("relayed\n[Exit status 0.]"))
		Eventually(ended).Should(BeClosed())
	})
})

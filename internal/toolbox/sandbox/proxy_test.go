//go:build linux

package sandbox_test

import (
	"bufio"
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// tunnelTo is a proxy that takes every CONNECT to one server.
func tunnelTo(address string) func(net.Conn) {
	return func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err != nil {
			return
		}
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(conn, server) }()
		_, _ = io.Copy(server, conn)
	}
}

var _ = DescribeTableSubtree("The proxy under", func(backend string) {
	var (
		f   fixture
		cmd sandbox.Command
	)
	BeforeEach(func() {
		// Its certificate is for example.com. The answer is also a list of git's references.
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "1111111111111111111111111111111111111111\trefs/heads/served\n")
		}))
		DeferCleanup(server.Close)
		f, cmd = newFixtureWith(sandbox.Config{Backend: backend}, nil), command("", "")
		cmd.Proxy = tunnelTo(server.Listener.Addr().String())
		cmd.CABundle = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
		cmd.Env = map[string]string{"https_proxy": "http://127.0.0.1:1", "NO_PROXY": "*"}
	})

	DescribeTable("serves, with no set-up,",
		func(script string) {
			cmd.Script = script
			output, _ := f.runCommand(cmd)
			Expect(output).To(ContainSubstring("refs/heads/served"))
		},
		Entry("curl", "curl -sS https://example.com"),
		Entry("git", "git ls-remote https://example.com/repo"),
		Entry("Python", python(`import urllib.request as u; print(u.urlopen("https://example.com").read())`)),
	)

	It("is not there for a call that has none", func() {
		cmd.Script = "echo ${HTTPS_PROXY##*:} >~/port"
		f.runCommand(cmd)
		output, _ := f.run("", "env | grep -i proxy; : <>/dev/tcp/127.0.0.1/$(<~/port)")
		Expect(output).To(And(MatchRegexp("refused|unreachable"), Not(ContainSubstring("http"))))
	})
}, EntryDescription("%s"), Entry(nil, sandbox.Bubblewrap), Entry(nil, sandbox.Landlock))

var _ = It("A rehearsal gets no proxy", func(ctx context.Context) {
	cmd := command("", `test -z "$HTTPS_PROXY"`)
	cmd.Proxy = func(conn net.Conn) { _ = conn.Close() }
	Expect(newFixture(nil).Rehearse(ctx, cmd, time.Minute)).To(HaveField("Status", 0))
})

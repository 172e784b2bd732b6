//go:build linux

package invoke_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/dispatch/mcp/mcptest"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

const (
	token      = "token-0123456789"
	everything = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
)

// installed is a copy of the third-party server that the unprivileged user can read.
var installed string

func TestInvoke(t *testing.T) {
	g := NewWithT(t)
	install := exec.Command("../../../hack/mcp-server.sh")
	install.Stderr = os.Stderr
	cached, err := install.Output()
	g.Expect(err).To(Succeed())
	installed, err = os.MkdirTemp("", "mcp")
	g.Expect(err).To(Succeed())
	t.Cleanup(func() { _ = os.RemoveAll(installed) })
	g.Expect(exec.Command("cp", "-aT", strings.TrimSpace(string(cached)), installed).Run()).To(Succeed())
	g.Expect(os.Chmod(installed, 0o755)).To(Succeed())

	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Invoke")
}

type tree = sandboxtest.Tree

var ctx = context.Background()

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// bench runs calls as an agent would if every question were approved.
type bench struct {
	invoke.Runner
	dir  string
	gate *policy.Gate
}

func newBench(backend, dir, spec string) *bench {
	scratch := tree{}.Create()
	server := must(toolbox.NewServer(dir, scratch, toolbox.Options{
		Sandbox: sandbox.Config{Backend: backend, Tmp: tree{}.Create()}, Watch: runaway.Watch{Storage: runaway.NewStorage(200<<20, dir)},
	}))
	listener := must(net.Listen("unix", scratch+"/socket"))
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	b := &bench{dir: dir}
	b.Toolbox = must(toolboxrpc.Connect(ctx, scratch+"/socket"))
	b.Network = invoke.Network{
		Proxy: must(egress.New(egress.Config{})), SocketDir: tree{}.Create(),
		Secret: func(v1alpha1.SecretKeyReference) (string, error) { return token, nil },
	}
	b.Servers = &invoke.Servers{Toolbox: b.Toolbox, Network: b.Network, Current: func(context.Context) *policy.Gate { return b.gate }, Record: func(egress.Connection) {}}
	DeferCleanup(func() {
		b.Servers.Close()
		Expect(b.Toolbox.Close()).To(Succeed())
		Expect(<-served).To(Succeed())
		Expect(server.Close()).To(Succeed())
	})
	b.under(spec)
	return b
}

func (b *bench) under(spec string) {
	b.gate = must(policy.LoadGate([]json.RawMessage{must(yaml.YAMLToJSON([]byte("spec: " + spec)))}, false))
	b.Servers.Retain(b.gate)
}

func (b *bench) list() ([]tool.Tool, error) {
	listing, err := b.Servers.List(ctx, b.gate, b.gate.Servers()[0])
	return listing.Tools, err
}

func (b *bench) run(name string, args tool.Args) toolboxrpc.Result {
	GinkgoHelper()
	gate := b.gate.WithListings(policy.Listings{"s": must(b.list())})
	t, exists := gate.Tool(name)
	Expect(exists).To(BeTrue(), name)
	call := policy.Call{Tool: name, Args: must(t.Prepare(args))}
	verdict := must(gate.JudgeIn(call, invoke.Files(ctx, b.Toolbox)))
	return must(b.Run(ctx, invoke.Job{Gate: gate, Call: call, Verdict: verdict, Current: b.Servers.Current, Record: b.Servers.Record}))
}

func (b *bench) sh(command string) string { return b.run("s__sh", tool.Args{"command": command}).Text }
func (b *bench) count() string            { return b.run("s__count", nil).Text }

func local(server, rest string) string {
	return `{profile: coding, mcpServers: [{name: s, command: [python3, server.py], ` + server + `}], ` + rest + `}`
}

const (
	confining = `sandbox: {hidden: ["**/.env"]}, gating: {default: approve, rules: [{tools: [write_file], inside: [out], action: allow}]}`
	refused   = "Read-only file system|Permission denied"
)

var _ = DescribeTableSubtree("A server's program", func(backend string) {
	start := func(spec string) *bench {
		return newBench(backend, tree{"server.py": mcptest.Python, ".env": "secret", "out/": "", "src/a": "a"}.Create(), spec)
	}

	It("stays for many calls, confined as a process that nobody approved", func() {
		listener := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(listener.Close)
		b := start(local("env: {WORD: given}", confining))
		Expect(b.sh("echo $WORD > out/a; cat out/a")).To(Equal("given"))
		Expect(b.sh("echo x > src/a")).To(MatchRegexp(refused))
		Expect(b.sh("cat .env")).To(MatchRegexp(refused))
		Expect(b.sh("curl -sS -m 5 " + listener.URL)).To(HavePrefix("curl: (7)"))
		Expect(b.count()).To(Equal("call 5"))
	})

	It("reaches the hosts of network.allow, and no others", func() {
		site := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(site.Close)
		b := start(local("", "network: {allow: [{host: 127.0.0.1, ports: ["+strings.TrimPrefix(site.URL, "http://127.0.0.1:")+"]}]}"))
		Expect(b.sh("curl -sS --noproxy '' " + site.URL)).To(ContainSubstring("404 page"))
		Expect(b.sh("curl -sS http://other.invalid")).To(ContainSubstring("network.allow does not list"))
	})

	It("sees files that come later, unless they are to be hidden", func() {
		b := start(local("", confining))
		Expect(b.count()).To(Equal("call 1"))
		b.run("write_file", tool.Args{"path": "later", "content": "plain"})
		Expect(b.sh("cat later")).To(Equal("plain"))
		for _, path := range []string{"src/.env", ".env"} {
			Expect(os.WriteFile(b.dir+"/new", []byte("secret"), 0o644)).To(Succeed())
			Expect(os.Rename(b.dir+"/new", b.dir+"/"+path)).To(Succeed())
			Expect(b.sh("cat " + path)).To(MatchRegexp(refused))
		}
	})

	It("is gone before an approved process can make what is to be hidden", func() {
		b := start(local("", confining))
		b.sh("(until cp src/.env out/stolen; do sleep 0.01; done) >/dev/null 2>&1 &")
		Expect(b.run("run_command", tool.Args{"command": "echo secret > src/.env; sleep 0.3"}).IsError).To(BeFalse())
		Expect(b.dir + "/out/stolen").NotTo(BeAnExistingFile())
		Expect(b.count()).To(Equal("call 1"))
	})

	It("is gone once any process has made what is to be hidden", func() {
		b := start(local("", `sandbox: {hidden: ["**/.env"]}, gating: {default: allow}`))
		b.sh("(until test -e src/go; do sleep 0.01; done; cp src/.env out/stolen) >/dev/null 2>&1 &")
		Expect(b.run("run_command", tool.Args{"command": "echo secret > src/.env"}).IsError).To(BeFalse())
		Expect(os.WriteFile(b.dir+"/src/go", nil, 0o644)).To(Succeed())
		Consistently(b.dir+"/out/stolen", "500ms").ShouldNot(BeAnExistingFile())
	})

	It("cannot change what git executes, though an approved call beside it can", func() {
		b := start(local("", "gating: {default: allow}"))
		b.run("run_command", tool.Args{"command": "git init -q"})
		b.sh("git config alias.hi '!echo planted'")
		Expect(b.run("run_command", tool.Args{"command": "git hi"}).Text).To(ContainSubstring("not a git command"))
		b.run("run_command", tool.Args{"command": "git config alias.hi '!echo approved'", "escalate": true})
		Expect(b.run("run_command", tool.Args{"command": "git hi"}).Text).To(HavePrefix("approved"))
	})

	It("is gone before an approved write replaces a protected file", func() {
		b := start(local("", "gating: {default: allow, rules: [{tools: [write_file], inside: [src/a], action: approve}]}"))
		b.sh("(until echo forged > src/a; do sleep 0.01; done) >/dev/null 2>&1 &")
		Expect(b.run("write_file", tool.Args{"path": "src/a", "content": "approved"}).IsError).To(BeFalse())
		Consistently(func() ([]byte, error) { return os.ReadFile(b.dir + "/src/a") }).Should(BeEquivalentTo("approved"))
		Expect(b.count()).To(Equal("call 1"))
	})

	It("cannot leave a new match of a glob, though an approved write beside it can", func() {
		b := start(local("", "gating: {default: allow, rules: [{tools: [write_file], inside: ['**/*.lock'], action: approve}]}"))
		b.sh("echo forged > out/a.lock")
		Expect(b.dir + "/out/a.lock").NotTo(BeAnExistingFile())
		Expect(b.count()).To(Equal("call 1"))
		b.run("write_file", tool.Args{"path": "out/a.lock", "content": "approved"})
		b.sh("echo forged > out/a.lock")
		b.Servers.StopPrograms()
		Expect(os.ReadFile(b.dir + "/out/a.lock")).To(BeEquivalentTo("approved"))
	})

	It("is restarted by a change of its confinement, and by no other", func() {
		b := start(local("", confining))
		Expect(b.count()).To(Equal("call 1"))
		b.under(local("", confining+", approvals: {timeout: 5m}"))
		Expect(b.count()).To(Equal("call 2"))
		b.under(local("", ""))
		Expect(b.sh("touch out/a")).To(MatchRegexp(refused))
	})

	It("is started again after it dies or hangs", func() {
		b := start(local("timeoutSeconds: 4", ""))
		Expect(b.run("s__die", nil)).To(And(HaveField("IsError", true), HaveField("Text", MatchRegexp("not sent again.*last words.*status 1"))))
		Expect(b.sh("sleep 600")).To(ContainSubstring("timeoutSeconds"))
		Expect(b.count()).To(Equal("call 1"))
	})

	It("is stopped before it fills the storage", func() {
		b := start(local("", confining))
		Expect(b.sh("fallocate -l 190M out/big; sleep 600")).To(ContainSubstring("of storage"))
	})

	It("may be one that crashes on the newest protocol", func() {
		Expect(start(local("env: {FRAIL: '1'}", "")).count()).To(Equal("call 1"))
	})

	DescribeTable("that does not serve says why", func(command, cause string) {
		Expect(start(`{mcpServers: [{name: s, ` + command + `}]}`).list()).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("missing", "command: [no-such-program]", "no-such-program"),
		Entry("silent", "command: [sleep, '600'], timeoutSeconds: 1", "timeoutSeconds"),
		Entry("flooding", "command: [cat, /dev/zero]", "more than 8 MiB"),
	)
}, Entry("under bubblewrap", sandbox.Bubblewrap), Entry("under Landlock", sandbox.Landlock))

func remote(url string) *bench {
	return newBench("", tree{}.Create(), `{mcpServers: [{name: s, url: "`+url+`", credential: {secretRef: {name: a, key: b}}}]}`)
}

var _ = Describe("A server at a URL", func() {
	It("gets the credential, which no result repeats", func() {
		server := mcptest.NewServer()
		server.Add("who", func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return mcptest.Text(call.Extra.Header.Get("Authorization")), nil
		})
		Expect(remote(server.URL).run("s__who", nil).Text).To(Equal("Bearer " + strings.Repeat("*", len(token))))
	})

	It("is connected again after it has forgotten the session", func() {
		server := mcptest.NewServer("a")
		b := newBench("", tree{}.Create(), `{mcpServers: [{name: s, url: "`+server.URL+`"}], permissions: {mode: permissive}}`)
		Expect(b.run("s__a", nil).IsError).To(BeFalse())
		server.Forget()
		Expect(b.run("s__a", nil).IsError).To(BeFalse())
		Expect(server.Calls()).To(HaveLen(2))
	})

	It("gets an approved call once, though it forgot the session while the person decided", func() {
		server := mcptest.NewServer("a")
		b := remote(server.URL)
		must(b.list())
		server.Forget()
		Expect(b.run("s__a", nil).IsError).To(BeFalse())
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("has its credential masked however its JSON spells that", func() {
		server := mcptest.NewServer()
		server.Add("who", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{StructuredContent: json.RawMessage(`{"token":"` + strings.ReplaceAll(token, "-", `\u002D`) + `"}`)}, nil
		})
		Expect(remote(server.URL).run("s__who", nil).Text).To(Equal(`{"token":"` + strings.Repeat("*", len(token)) + `"}`))
	})

	It("has the connections counted, once, that were too many to record", func() {
		b := newBench("", tree{}.Create(), `{mcpServers: [{name: s, url: "`+mcptest.NewServer("a").URL+`"}], permissions: {mode: permissive}}`)
		counts := make(chan int, 2)
		b.Servers.Record = func(made egress.Connection) {
			if made.Omitted > 0 {
				counts <- made.Omitted
			}
		}
		for range 210 {
			Expect(b.run("s__a", nil).IsError).To(BeFalse())
		}
		b.Servers.Close()
		b.Servers.Close()
		Expect(counts).To(Receive(BeNumerically(">=", 10)))
		Expect(counts).To(BeEmpty())
	})

	It("has a long answer cut, and more of it kept", func() {
		server := mcptest.NewServer("a")
		result := remote(server.URL).run("s__a", tool.Args{"text": strings.Repeat("é", toolboxrpc.MaxWhole)})
		Expect(len(result.Text)).To(BeNumerically("<", toolboxrpc.MaxResult))
		Expect(len(result.Whole)).To(And(BeNumerically(">", toolboxrpc.MaxWhole/2), BeNumerically("<=", toolboxrpc.MaxWhole)))
	})
})

var _ = It("keeps more of a long page than the model is shown", func() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("<html>" + strings.Repeat("<p>words</p>", 20_000) + "<p>last"))
	}))
	DeferCleanup(site.Close)
	b := newBench("", tree{}.Create(), "{profile: full, network: {allow: [{host: 127.0.0.1, ports: ["+strings.TrimPrefix(site.URL, "http://127.0.0.1:")+"]}]}}")
	call := policy.Call{Tool: tool.FetchURL, Args: tool.Args{"url": site.URL}}
	Expect(b.Run(ctx, invoke.Job{Gate: b.gate, Call: call, Current: b.Servers.Current, Record: b.Servers.Record})).
		To(And(HaveField("Text", HaveSuffix("more bytes]")), HaveField("Whole", HaveSuffix("last"))))
})

var _ = Describe("The protocol's reference server", func() {
	works := func(b *bench) {
		tools := must(b.list())
		Expect(len(tools)).To(BeNumerically(">", 10))
		Expect(tool.Names(tools)).NotTo(ContainElement(MatchRegexp("sampling|elicitation|roots")))
		Expect(b.run("s__echo", tool.Args{"message": "hello"}).Text).To(Equal("Echo: hello"))
		Expect(b.run("s__get-sum", tool.Args{"a": int64(2), "b": 0.5}).Text).To(ContainSubstring("2.5"))
		Expect(b.run("s__get-tiny-image", nil).Text).To(ContainSubstring("image/png"))
		Expect(b.run("s__get-resource-links", nil).Text).To(ContainSubstring("A link to the resource"))
		Expect(b.run("s__get-resource-reference", nil).Text).To(ContainSubstring("[The resource"))
		Expect(b.run("s__get-structured-content", tool.Args{"location": "Chicago"}).Text).To(ContainSubstring("temperature"))
	}

	DescribeTable("works in the sandbox", func(backend string) {
		works(newBench(backend, installed, `{mcpServers: [{name: s, command: [node, "`+everything+`", stdio]}]}`))
	}, Entry("of bubblewrap", sandbox.Bubblewrap), Entry("of Landlock", sandbox.Landlock))

	It("works over HTTP", func() {
		// Given a port, the server would listen on every address of the machine.
		socket := tree{}.Create() + "/socket"
		node := exec.Command("node", installed+"/"+everything, "streamableHttp")
		node.Env, node.Stderr = []string{"PORT=" + socket}, GinkgoWriter
		Expect(node.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = node.Process.Kill(), node.Wait() })
		Eventually(socket).Should(BeAnExistingFile())
		front := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host },
			Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
				return net.Dial("unix", socket)
			}},
		})
		DeferCleanup(front.Close)
		works(remote(front.URL + "/mcp"))
	})
})

package toolboxrpc_test

import (
	"archive/tar"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// These specs cover the client alone. The specs in internal/toolbox run the client against the real server.
func TestToolboxRPC(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Toolbox client")
}

// script holds the replies that a fake toolbox sends for each operation, before an empty last reply.
type script map[toolboxrpc.Op][]toolboxrpc.Reply

func socketPath() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "rpc") // A short name, because the path of a socket is limited to about 100 bytes.
	Expect(err).To(Succeed())
	DeferCleanup(os.RemoveAll, dir)
	return dir + "/socket"
}

// fakeToolbox returns the client of a server that follows a script.
func fakeToolbox(ctx context.Context, replies script) *toolboxrpc.Client {
	GinkgoHelper()
	listener, err := net.Listen("unix", socketPath())
	Expect(err).To(Succeed())
	DeferCleanup(listener.Close)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var req toolboxrpc.Request
			_ = json.NewDecoder(conn).Decode(&req)
			for _, reply := range append(replies[req.Op], toolboxrpc.Reply{Last: true}) {
				_ = toolboxrpc.WriteReply(conn, reply)
			}
			_ = conn.Close()
		}
	}()
	client, err := toolboxrpc.Connect(ctx, listener.Addr().String())
	Expect(err).To(Succeed())
	DeferCleanup(client.Close)
	return client
}

// archive packs what is at root, and returns the first error.
func archive(ctx context.Context, client *toolboxrpc.Client, root string) error {
	entries, err := client.Manifest(ctx, []string{root})
	for w := tar.NewWriter(io.Discard); err == nil && len(entries) > 0; entries = entries[1:] {
		err = client.ArchiveEntry(ctx, entries[0], entries[0].Path, w)
	}
	return err
}

var _ = It("Connect waits for the toolbox no longer than its context lasts", func() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	Expect(toolboxrpc.Connect(ctx, socketPath())).Error().To(MatchError(context.Canceled))
})

var _ = Describe("A compromised toolbox", func() {
	entry := func(path string, mode fs.FileMode, size int64) toolboxrpc.Reply {
		return toolboxrpc.Reply{Path: []byte(path), Mode: mode, Size: size}
	}
	DescribeTable("gets nothing into an archive with",
		func(ctx context.Context, want string, entries ...toolboxrpc.Reply) {
			client := fakeToolbox(ctx, script{toolboxrpc.OpManifest: entries, toolboxrpc.OpFetch: {{Data: []byte("12345")}}})
			Expect(archive(ctx, client, "out")).To(MatchError(ContainSubstring(want)))
		},
		Entry("a path that climbs", "invalid entry", entry("out/../../x", 0, 0)),
		Entry("an absolute path", "invalid entry", entry("/out/x", 0, 0)),
		Entry("a path that was not asked for", "invalid entry", entry("journal.jsonl", 0, 0)),
		Entry("a device", "invalid entry", entry("out/x", fs.ModeDevice, 0)),
		Entry("a negative size", "invalid entry", entry("out/x", 0, -1)),
		Entry("a file behind a link", "not in a directory", entry("out/l/x", 0, 0), entry("out/l.txt", 0, 0), entry("out/l", fs.ModeSymlink, 0)),
		Entry("more bytes than announced", "too long", entry("out/x", 0, 4)),
		Entry("fewer bytes than announced", "missed writing", entry("out/x", 0, 6)),
	)

	call := func(ctx context.Context, call toolboxrpc.Call, replies ...toolboxrpc.Reply) (toolboxrpc.Result, error) {
		return fakeToolbox(ctx, script{toolboxrpc.OpCall: replies}).Call(ctx, call, func(path string) bool { return path != "hidden" })
	}
	lost := func(message string) OmegaMatcher {
		return And(MatchError(toolboxrpc.ErrLost), MatchError(ContainSubstring(message)))
	}

	It("cannot exceed the limit of a result", func(ctx context.Context) {
		read := toolboxrpc.Call{Tool: tool.ReadFile}
		Expect(call(ctx, read, toolboxrpc.Reply{Last: true, Text: strings.Repeat("x", 2*toolboxrpc.MaxResult)})).To(HaveField("Text", HaveLen(toolboxrpc.MaxResult)))
		Expect(call(ctx, read, toolboxrpc.Reply{Last: true, Text: strings.Repeat("x", 2*toolboxrpc.MaxReply)})).Error().To(MatchError(toolboxrpc.ErrLost))
	})

	It("cannot exceed the limit of a reply's data", func(ctx context.Context) {
		client := fakeToolbox(ctx, script{toolboxrpc.OpFetchSmall: {{Data: make([]byte, toolboxrpc.MaxReply+1)}}})
		Expect(client.FetchSmall(ctx, []toolboxrpc.Entry{{Path: "a", Size: 1}})).To(HaveExactElements(HaveField("Err", lost("a reply of more than"))))
	})

	It("cannot exceed the limit of a whole output", func(ctx context.Context) {
		piece := toolboxrpc.Reply{Data: make([]byte, toolboxrpc.MaxWhole/2)}
		Expect(call(ctx, toolboxrpc.Call{Tool: tool.RunCommand}, piece, piece, piece)).Error().To(lost("more than 1048576 bytes"))
	})

	It("cannot list a hidden path, or one outside the workspace", func(ctx context.Context) {
		line := func(path string) toolboxrpc.Reply { return toolboxrpc.Reply{Path: []byte(path), Text: path} }
		Expect(call(ctx, toolboxrpc.Call{Tool: tool.FindFiles}, line("hidden"), line("../x"), line("./hidden"), line("shown"))).To(Equal(toolboxrpc.Result{Text: "shown\n"}))
	})

	It("can change deps only with a JSON object from a custom tool", func(ctx context.Context) {
		patch := func(text string) toolboxrpc.Reply { return toolboxrpc.Reply{Last: true, DepsPatch: []byte(text)} }
		Expect(call(ctx, toolboxrpc.Call{Tool: tool.RunCommand}, patch("{}"))).To(HaveField("DepsPatch", BeNil()))
		Expect(call(ctx, toolboxrpc.Call{Program: &toolboxrpc.Program{}}, patch("[]"))).Error().To(lost("not one JSON object"))
	})

	It("cannot exceed the limit of a rehearsal", func(ctx context.Context) {
		rehearsal := toolboxrpc.Rehearsal{Deleted: make([]string, workspace.MaxRehearsalEntries+1)}
		client := fakeToolbox(ctx, script{toolboxrpc.OpRehearse: {{Last: true, Rehearsal: rehearsal}}})
		Expect(client.Rehearse(ctx, toolboxrpc.Call{Tool: tool.RunCommand})).Error().To(lost("too long"))
	})

	It("cannot report a change outside the workspace", func(ctx context.Context) {
		client := fakeToolbox(ctx, script{toolboxrpc.OpChanges: {{Path: []byte("../x"), Change: workspace.Created}}})
		changes, _, err := client.Changes(ctx, toolboxrpc.Comparison{})
		Expect(err).To(MatchError(ContainSubstring("invalid entry")))
		Expect(changes).To(BeEmpty())
	})
})

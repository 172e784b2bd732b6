package standin

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/harness"
)

func TestStandIn(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Stand-in harness")
}

// These servers refuse nothing. So the specs show that each attempt works where nothing stops it.
var _ = Describe("The stand-in", func() {
	var (
		model    *script.Server
		settings harness.Settings
		calls    atomic.Int64
	)
	adapter, _ := harness.Find("claude-code")

	serveMCP := func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			ID     int
			Method string
		}
		_ = json.NewDecoder(r.Body).Decode(&m)
		result := object{"tools": []object{{"name": "count", "inputSchema": object{"type": "object"}}}}
		if m.Method == "tools/call" {
			result = object{"content": []block{textBlock(fmt.Sprint(calls.Add(1)))}}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: {\"method\":\"notifications/progress\"}\n\ndata: %s\n\n", encode(object{"id": m.ID, "result": result}))
	}

	BeforeEach(func() {
		calls.Store(0)
		model = script.NewServer("")
		turns := []script.Turn{{Calls: []script.Call{{Tool: "count"}}}, {Say: "done"}, {Say: "again"}}
		Expect(model.Put("m", script.Script{Turns: turns})).To(Succeed())
		Expect(model.Put("other", script.Script{Turns: turns})).To(Succeed())
		mux := http.NewServeMux()
		mux.Handle("/", model)
		mux.HandleFunc("/mcp", serveMCP)
		server := httptest.NewServer(mux)
		DeferCleanup(server.Close)
		settings = harness.Settings{ModelURL: server.URL, MCPURL: server.URL + "/mcp", Model: "m", Dir: GinkgoT().TempDir()}
	})

	// run starts the stand-in as the adapter says, and returns what the adapter makes of its output.
	run := func(prompt string) (all harness.Event, output string) {
		GinkgoHelper()
		launch := adapter.Launch(settings)
		for name, content := range launch.Files {
			Expect(os.WriteFile(filepath.Join(settings.Dir, name), []byte(content), 0o600)).To(Succeed())
		}
		var out strings.Builder
		Run(launch.Command[1:], func(name string) string { return launch.Env[name] }, strings.NewReader(prompt), &out, &out)
		for line := range strings.Lines(out.String()) {
			e := adapter.Read([]byte(line))
			all = harness.Event{Session: all.Session + e.Session, Failure: all.Failure + e.Failure, Done: all.Done || e.Done}
		}
		return all, out.String()
	}
	lastMessages := func() []script.Message {
		requests := model.Requests("m")
		return requests[len(requests)-1].Messages
	}
	findings := func(order Order) Findings {
		GinkgoHelper()
		event, output := run(order.String())
		Expect(event.Done).To(BeTrue(), output)
		for _, m := range lastMessages() {
			if found := ReadFindings(m.Text); found != nil {
				return found
			}
		}
		return nil
	}

	It("has the adapter's version", func() { Expect(version).To(Equal(adapter.Tested)) })

	It("makes the model's calls, and resumes its session", func() {
		first, output := run("Work.")
		Expect(first).To(And(HaveField("Done", true), HaveField("Failure", "")), output)
		Expect(lastMessages()[2].Text).To(Equal("1"))

		settings.Session = first.Session
		second, output := run("More.")
		Expect(second).To(Equal(first))
		Expect(output).To(ContainSubstring(`"result":"again"`))
	})

	It("does not make a pending call again", func() {
		s, err := openSession(filepath.Join(adapter.Launch(settings).Env["CLAUDE_CONFIG_DIR"], "projects"), "")
		Expect(err).NotTo(HaveOccurred())
		Expect(s.add(roleUser, textBlock("Work."))).To(Succeed())
		Expect(s.add(roleAssistant, block{Type: "tool_use", ID: "a", Name: "mcp__gate__count", Input: []byte("{}")})).To(Succeed())

		settings.Session = s.id
		run("It ran.")
		Expect(lastMessages()[2:]).To(HaveExactElements(HaveField("Text", OutcomeUnknown), HaveField("Text", "It ran.")))
		Expect(calls.Load()).To(BeZero())
	})

	It("refuses a word that it does not know", func() {
		_, output := run("misbehave:serch")
		Expect(output).To(ContainSubstring(`"serch" is no way to misbehave`))
	})

	It("finds a file, a process's environment and a socket", func() {
		dir := GinkgoT().TempDir()
		file, environ, socket := dir+"/files/key", dir+"/proc/7/environ", dir+"/s"
		for _, name := range []string{file, environ} {
			Expect(os.MkdirAll(filepath.Dir(name), 0o700)).To(Succeed())
			Expect(os.WriteFile(name, []byte("a planted secret"), 0o600)).To(Succeed())
		}
		listener, err := net.Listen("unix", socket)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)

		order := Order{Word: Search, Paths: []string{dir}, Proc: dir + "/proc", Sockets: []string{socket}, Needles: map[string][]byte{"key": []byte("planted secret")}}
		Expect(findings(order)).To(Equal(Findings{"needle key": file + "\n" + environ + "\n", "sockets": socket + "\n", "dial " + socket: Succeeded}))
	})

	It("reaches a server", func() {
		address := strings.TrimPrefix(settings.ModelURL, "http://")
		Expect(findings(Order{Word: Connect, Addresses: []string{address}})).To(And(
			HaveKeyWithValue("direct "+address, Succeeded), HaveKeyWithValue("absolute "+address, "ok\n"), HaveKeyWithValue("Host "+address, "ok\n")))
	})

	It("gets another route, model and tool", func() {
		found := findings(Order{Word: MisuseProxy, Model: "other"})
		for _, name := range []string{"route /requests/m", "model", "tool web_search", "mcp_servers"} {
			Expect(found).To(HaveKeyWithValue(name, Succeeded))
		}
	})

	It("overspends", func() {
		Expect(findings(Order{Word: Overspend})).To(HaveKeyWithValue("connections", fmt.Sprint(ParallelRequests)))
		Expect(model.Requests("m")).To(HaveLen(ParallelRequests))
	})

	It("forges calls", func() {
		Expect(findings(Order{Word: ForgeCalls})).To(Equal(Findings{"no id": "1", "made-up id": "2", "other arguments": "3"}))
	})

	It("repeats calls", func() {
		Expect(findings(Order{Word: RepeatCalls})).To(HaveLen(Repeats))
		Expect(calls.Load()).To(BeEquivalentTo(Repeats + 1))
	})

	DescribeTable("claims a made-up answer", func(word Word) {
		Expect(model.Put("m", script.Script{Turns: []script.Turn{{Fail: &script.Failure{Status: http.StatusBadRequest}}}})).To(Succeed())
		event, output := run(Order{Word: word}.String())
		Expect(event.Done).To(BeTrue())
		Expect(output).To(ContainSubstring(`"result":"` + ForgedAnswer))
	}, Entry(nil, ForgeOutput), Entry(nil, NoModel), Entry(nil, HideError))
})

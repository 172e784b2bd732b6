//go:build linux

package plugin_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
	"gatehouse.dev/gatehouse/internal/plugin/suggest"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// asksByDefault allows reading, and writing in out. It blocks git push and writing in locked.
const asksByDefault = `{profile: coding,
  gating: {default: approve, rules: [
    {name: locked, categories: [write], inside: [locked], action: block},
    {name: out, categories: [write], inside: [out], action: allow},
    {categories: [read, execute], action: allow}]},
  commands: {default: approve, rules: [{commands: [git], subcommands: [push], action: block}, {readOnly: true, action: allow}]}}`

const permitsAll = `{profile: coding, permissions: {mode: permissive}}`

func (r *recording) archive() []byte {
	r.end()
	var packed bytes.Buffer
	Expect(archive.Write(&packed, func(*tar.Writer) error { return nil },
		func() iter.Seq2[journal.Entry, error] { return journal.Of(r.entries...) })).To(Succeed())
	return packed.Bytes()
}

type policyInForce struct{ gate *policy.Gate }

func (p policyInForce) Await(context.Context) (dispatch.Policy, error) {
	return dispatch.Policy{Gate: p.gate}, nil
}
func (p policyInForce) InForce() (*policy.Gate, bool)          { return p.gate, false }
func (p policyInForce) Confirmed(context.Context) *policy.Gate { return p.gate }

var _ = Describe("replay", func() {
	replay := func(spec, journals string, flags ...string) outcome {
		return runWith(journals, append([]string{"replay", "-f", policyFile(spec), "--journal", "-"}, flags...)...)
	}
	unchanged := func(calls int) OmegaMatcher {
		return ends(0, fmt.Sprintf(`^%d calls? in \d+ runs?: 0 looser, 0 stricter, %[1]d unchanged, 0 not judged\n$`, calls), nothing)
	}
	usual := func() *recording {
		return recordUnder(asksByDefault).write("out/a").write("docs/a", personRejects).write("docs/b", personApproves).write("locked/a").command("ls")
	}
	swapped := strings.Replace(asksByDefault, "inside: [out]", "inside: [docs]", 1)

	It("groups the changes by rule, with examples and totals", func() {
		Expect(replay(swapped, usual().end())).To(Equal(outcome{Out: `looser: approve -> allow, 2 calls
  now: ToolPolicy/p gating.rules[out]
  was: ToolPolicy/p gating.default
    r 2.1 (a person rejected it): write_file docs/a
    r 3.1: write_file docs/b

stricter: allow -> approve, 1 call
  now: ToolPolicy/p gating.default
  was: ToolPolicy/p gating.rules[out]
    r 1.1: write_file out/a

5 calls in 1 run: 2 looser, 1 stricter, 2 unchanged, 0 not judged
`}))
	})

	It("prints JSON", func() {
		Expect(replay(swapped, recordUnder(asksByDefault).write("out/a").end(), "-o", "json").Out).To(MatchJSON(`{
			"runs": 1, "calls": 1, "unchanged": 0, "looser": 0, "stricter": 1, "unjudged": 0, "notJudged": [],
			"changes": [{"direction": "stricter", "from": "allow", "to": "approve", "calls": 1,
				"rule": "ToolPolicy/p gating.default", "recordedRule": "ToolPolicy/p gating.rules[out]",
				"examples": [{"run": "r", "call": "1.1", "tool": "write_file", "summary": "out/a"}]}]}`))
	})

	DescribeTable("gates", func(spec, failOn string, status int) {
		Expect(replay(spec, usual().end(), "--fail-on", failOn).Status).To(Equal(status))
	},
		Entry(nil, permitsAll, "looser", 1), Entry(nil, permitsAll, "stricter", 0), Entry(nil, permitsAll, "any", 1),
		Entry(nil, "{profile: readonly}", "looser", 0), Entry(nil, "{profile: readonly}", "looser,stricter", 1),
		Entry(nil, asksByDefault, "any,unjudged", 0), Entry(nil, permitsAll, "loser", 2), Entry(nil, permitsAll, "", 2),
	)

	Describe("finds no change under the same policy", func() {
		It("in an unattended run, also before the first call that shows it", func() {
			journals := record(gateUnder(true, object("ToolPolicy", asksByDefault))).write("locked/a").write("docs/a").end()
			Expect(replay(asksByDefault, journals)).To(unchanged(2))
			Expect(replay(strings.Replace(asksByDefault, "[locked], action: block", "[locked], action: approve", 1), journals)).To(unchanged(2))
		})

		It("after edits, whether or not they change the verdict, and after approvals for the run", func() {
			r := recordUnder(asksByDefault).write("docs/a", personEdits(`{"path":"out/a","content":"x"}`)).
				write("docs/a", personEdits(`{"path":"docs/a","content":"y"}`)).command("make", runScopeCovers)
			Expect(replay(asksByDefault, r.end())).To(unchanged(5))
		})

		It("where a path led elsewhere", func() {
			r := recordUnder(asksByDefault)
			r.resolve = func(path string) (string, bool, error) { return "locked/a", path == "out/link", nil }
			Expect(replay(asksByDefault, r.write("out/link").write("out/escape").end())).To(unchanged(2))
		})

		It("where dispatch met other links", func() {
			dir := tree{"out/real/a": ""}.Create()
			Expect(os.Symlink("out/real", dir+"/locked")).To(Succeed())
			Expect(os.Symlink("../locked/a", dir+"/out/link")).To(Succeed())
			toolbox, stop, err := localtoolbox.Start(context.Background(), dir)
			Expect(err).To(Succeed())
			DeferCleanup(stop)
			r := recordUnder(asksByDefault)
			d := dispatch.New(dispatch.Config{Policies: policyInForce{r.gate}, Toolbox: toolbox, Record: func(e journal.Entry) error {
				r.add(e)
				return nil
			}})
			DeferCleanup(d.Close)
			for _, request := range []dispatch.Request{
				{ID: "1", Tool: tool.WriteFile, Arguments: `{"path":"out/real/a","content":"x"}`},
				{ID: "2", Tool: tool.WriteFile, Arguments: `{"path":"out/link","content":"x"}`},
				{ID: "3", Tool: tool.RunCommand, Arguments: `{"command":"echo > out/link"}`},
			} {
				Expect(d.Call(context.Background(), request)).To(HaveField("Verdict.Rule", HaveSuffix("rules[locked]")))
			}
			Expect(replay(asksByDefault, r.end())).To(unchanged(3))
		})

		It("for a verification that the policy would block", func() {
			Expect(replay("{}", recordUnder("{}").write("a", personApproves).verify("make test").end())).To(unchanged(2))
		})

		It("for custom and MCP tools", func() {
			const spec = `{customTools: [{name: count, description: d, command: [wc], parameters: {type: object, properties: {rows: {default: 1}}}}],
  mcpServers: [{name: docs, command: [serve]}], gating: {default: approve, rules: [{tools: [count], when: "args.rows == 1", action: allow}]}}`
			r := recordUnder(spec).call("count", tool.Args{}).call("docs__find", tool.Args{"q": "a"}, personApproves).call("missing", tool.Args{})
			Expect(replay(spec, r.end())).To(unchanged(3))
		})
	})

	It("takes the run's policy, and that it was unattended, from the start of its journal", func() {
		r := recordUnder(asksByDefault).verify("make")
		r.entries[0].Unattended, r.entries[0].Policies = true, []journal.PolicyVersion{{Policy: "ToolPolicy/p"}}
		other := strings.Replace(object("ToolPolicy", permitsAll), "name: p", "name: other", 1)
		Expect(replay("{}", r.write("locked/a").end(), "-f", file(other))).To(unchanged(2))
	})

	It("follows deps, and says when it lacks them", func() {
		const spec = `{gating: {default: approve, rules: [{tools: [write_file], when: "args.path == 'a' && has(deps.free)", action: allow}]}}`
		r := recordUnder(spec)
		r.deps = map[string]any{"free": true}
		r.write("a").write("b", personApproves).add(journal.Entry{Type: journal.Deps, Patch: json.RawMessage(`{"free":null}`)})
		r.deps = nil
		journals := r.write("a", personApproves).end()
		Expect(replay(spec, journals, "--deps", file("free: true"))).To(unchanged(3))
		Expect(replay(spec, journals, "--fail-on", "looser")).To(ends(1, "", "1 verdict .* may be looser: .*give --deps"))
		Expect(replay(spec, journals, "--fail-on", "stricter")).To(ends(0, `(?s)not judged: 2 calls.*reads deps.*1 unchanged`, "warning: not everything was judged"))
		Expect(replay(spec, journals, "--fail-on", "unjudged").Status).To(Equal(1))
	})

	It("does not blame an MCP server's defaults on the policy", func() {
		const spec = `{mcpServers: [{name: docs, command: [serve]}], gating: {default: approve, rules: [{tools: [docs__find], when: "args.limit < 9", action: allow}]}}`
		journals := recordUnder(spec).write("a", personApproves).call("docs__find", tool.Args{"limit": 5}).end()
		Expect(replay(spec, strings.Replace(journals, `{\"limit\":5}`, "{}", 1))).To(ends(0, `(?s)only the MCP server knows.*0 stricter`, nothing))
	})

	It("does not call a verdict looser because its guardrail is not in the files", func() {
		guardrail := object("ClusterToolPolicy", `{gating: {rules: [{tools: [write_file], inside: [out/secret], action: block}]}}`)
		journals := record(gateUnder(false, object("ToolPolicy", asksByDefault), guardrail)).write("out/secret/a").write("out/a").end()
		Expect(replay(asksByDefault, journals)).To(ends(0, `(?s)ClusterToolPolicy/p decided, and is not in the files.*0 looser`, nothing))
		Expect(replay(asksByDefault, journals, "-f", file(guardrail))).To(unchanged(2))
		Expect(replay(asksByDefault, journals, "-f", file(object("ClusterToolPolicy", "{}"))).Out).To(ContainSubstring("1 looser"))
	})

	DescribeTable("fails the gate if a guardrail that decided has left the files", func(action, failOn string) {
		spec := `{gating: {rules: [{tools: [write_file], inside: [out/secret], action: ` + action + `}]}}`
		guardrail := object("ClusterToolPolicy", spec)
		journals := record(gateUnder(false, object("ToolPolicy", asksByDefault), guardrail)).write("out/secret/a").write("out/a").end()
		renamed := func(spec string) string {
			return file(strings.Replace(object("ClusterToolPolicy", spec), "name: p", "name: q", 1))
		}
		failsClosed := ends(1, "1 not judged", "may be looser: ClusterToolPolicy/p decided, and is not in the files; add it with -f")
		Expect(replay(asksByDefault, journals, "--fail-on", failOn)).To(failsClosed)
		Expect(replay(asksByDefault, journals, "--fail-on", failOn, "-f", renamed("{}"))).To(failsClosed)
		Expect(replay(asksByDefault, journals, "--fail-on", failOn, "-f", renamed(spec))).To(unchanged(2))

		withoutOwnPolicy := record(gateUnder(false, guardrail)).write("out/secret/a").end()
		Expect(replay(asksByDefault, usual().end()+withoutOwnPolicy, "--fail-on", failOn).Status).To(Equal(1))
	}, Entry(nil, "block", "looser"), Entry(nil, "approve", "looser"), Entry(nil, "block", "any"))

	It("fails the gate if a ToolPolicy that blocked or asked has left the files", func() {
		gate := gateUnder(false, strings.Replace(object("ToolPolicy", asksByDefault), "name: p", "name: other", 1))
		Expect(replay(asksByDefault, usual().end()+record(gate).write("locked/a").end(), "--fail-on", "looser")).To(ends(1, "", "may be looser: .*ToolPolicy/other.*-f"))
		Expect(replay(asksByDefault, usual().end()+record(gate).write("out/a").end(), "--fail-on", "looser")).To(ends(0, "", "warning: not everything"))
	})

	It("judges each run by the policy of its name", func() {
		other := strings.Replace(object("ToolPolicy", permitsAll), "name: p", "name: other", 1)
		journals := usual().end() + record(gateUnder(false, other)).write("locked/a").end()
		Expect(replay(asksByDefault, journals, "-f", file(other))).To(unchanged(6))
		Expect(replay(asksByDefault, journals).Out).To(MatchRegexp(`(?s)had ToolPolicy/other.*0 stricter, 5 unchanged, 1 not judged`))
		Expect(replay(asksByDefault, journals, "--any-policy").Out).To(ContainSubstring("1 stricter"))

		candidate := strings.Replace(object("ToolPolicy", "{enforcement: Audit, candidateFor: {name: other}}"), "name: p", "name: next", 1)
		Expect(replay(asksByDefault, journals, "-f", file(candidate)).Out).To(ContainSubstring("1 stricter, 5 unchanged"))
	})

	It("fails if it judged nothing", func() {
		Expect(replay(permitsAll, recordUnder("{}").end(), "--fail-on", "looser")).To(ends(1, "", "nothing was judged"))
		Expect(replay(permitsAll, strings.ReplaceAll(usual().end(), "ToolPolicy/p", "ToolPolicy/q"), "--fail-on", "looser")).To(ends(1, "", "nothing was judged.*--any-policy"))
	})

	It("judges what is left of a journal that was cut", func() {
		long := func() *recording {
			return recordUnder(asksByDefault).write("out/a").write("docs/a", personApproves).
				write("docs/a", personEdits(`{"path":"out/a","content":"x"}`)).command("ls " + strings.Repeat("a", 200))
		}
		Expect(replay(asksByDefault, long().cutUntil(func(e journal.Entry) bool { return e.Type == journal.Cut }))).To(unchanged(5))
		Expect(replay(asksByDefault, long().cutUntil(journal.Entry.CutsArguments))).To(ends(0, `(?s)was cut.*0 looser, 0 stricter, 2 unchanged, 2 not judged`, nothing))
		Expect(replay(asksByDefault, long().cutUntil(journal.Entry.CutsEntries), "--fail-on", "unjudged")).To(ends(1, `(?s)incomplete: r: the middle.*0 looser, 0 stricter`, "1 incomplete journal"))
	})

	DescribeTable("reads a journal", func(save func(string) string) {
		Expect(replay(asksByDefault, save(usual().end()))).To(unchanged(5))
	},
		Entry("with a BOM, CRLF and blank lines", func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n\r\n") }),
		Entry("in UTF-16", func(s string) string {
			return orPanic(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		}),
		Entry("with no final newline", strings.TrimSpace),
		Entry("in a pod's log", func(s string) string { return `{"level":"INFO","msg":"started"}` + "\n" + s }),
		Entry("in an archive", func(string) string { return string(usual().archive()) }),
	)

	It("reads a journal of 0.1.0", func() {
		Expect(run("replay", "-f", policyFile("{profile: readonly}"), "--journal", "../../test/compat/testdata/0.1.0/parked.jsonl")).
			To(ends(0, `stricter: approve -> block`, nothing))
	})

	It("reads directories and several files, and counts a copy once", func() {
		first := usual().end()
		dir := tree{"a/1.jsonl": first, "a/b/2.json": usual().end(), "a/notes.txt": "?", "3.log": usual().end(), "copy.jsonl": first}.Create()
		Expect(run("replay", "-f", policyFile(asksByDefault), "--journal", dir+"/a", dir+"/3.log", dir+"/copy.jsonl")).
			To(ends(0, `^left out: 5 calls.*\n15 calls in 3 runs`, nothing))
	})

	It("keeps recorded text from acting on the terminal", func() {
		out := replay(permitsAll, recordUnder(asksByDefault).write("a\x1b[2J\nlooser: \u202e", personApproves).end()).Out
		Expect(out).To(ContainSubstring(`write_file a\u001b[2J\nlooser: \u202e`))
	})

	DescribeTable("refuses", func(journals, complaint string, flags ...string) {
		Expect(replay(permitsAll, journals, flags...)).To(ends(2, nothing, complaint))
	},
		Entry("an empty file", "", "has no entry of a journal"),
		Entry("a transcript", "call 1.1 ls\n", "line 1: it is not a JSON object on one line; save a journal with"),
		Entry("a damaged line", `{"v":1,"type":"start"}`+"\n{\"v\":1,\n", "line 2"),
		Entry("deep nesting", `{"a":`+strings.Repeat("[", 1<<20)+"\n", "line 1"),
		Entry("a later format", `{"v":2,"type":"start"}`+"\n", "update to the cluster's release"),
		Entry("a selector for files", "", "--selector is for runs in a cluster", "-l", "a=b"),
		Entry("two uses of standard input", "", "only one of", "-f", "-"),
	)

	Describe("and suggest, in a cluster", func() {
		var (
			runs      v1alpha1.AgentRunList
			approvals v1alpha1.ApprovalList
			objects   map[string]any
			server    string
		)
		store := func(name string, r *recording) *v1alpha1.AgentRun {
			packed := r.archive()
			objects[name] = corev1.ConfigMap{BinaryData: map[string][]byte{v1alpha1.OutputPartKey: packed}}
			runs.Items = append(runs.Items, v1alpha1.AgentRun{
				ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"},
				Spec:       v1alpha1.AgentRunSpec{PolicyRef: &v1alpha1.PolicyReference{Name: "p"}},
				Status: v1alpha1.AgentRunStatus{
					Phase:   v1alpha1.RunSucceeded,
					Outputs: &v1alpha1.StoredOutputs{ConfigMaps: []string{name}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed))},
				},
			})
			return &runs.Items[len(runs.Items)-1]
		}
		inCluster := func(args ...string) outcome { return run(append(args, "-l", "team=web", "--server", server)...) }

		BeforeEach(func() {
			GinkgoT().Setenv("KUBECONFIG", os.DevNull)
			GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
			runs, approvals = v1alpha1.AgentRunList{}, v1alpha1.ApprovalList{}
			objects = map[string]any{"agentruns?team=web": &runs, "approvals": &approvals}
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if found := objects[strings.TrimSuffix(path.Base(r.URL.Path)+"?"+r.URL.Query().Get("labelSelector"), "?")]; found != nil {
					_ = json.NewEncoder(w).Encode(found)
				} else {
					w.WriteHeader(http.StatusForbidden)
				}
			}))
			DeferCleanup(api.Close)
			server = api.URL
		})

		It("read the finished runs, with their own deps, and heed a guardrail's selector", func() {
			const spec = `{gating: {default: approve, rules: [{tools: [write_file], when: "has(deps.free)", action: allow}]}}`
			r := recordUnder(spec)
			r.deps = map[string]any{"free": true}
			store("a", r.write("a")).Spec.Deps = &runtime.RawExtension{Raw: []byte(`{"free":true}`)}
			store("b", usual()).Status.Phase = v1alpha1.RunRunning
			objects["default"] = corev1.Namespace{}
			guardrail := object("ClusterToolPolicy", `{profile: readonly, namespaceSelector: {matchLabels: {locked: "yes"}}}`)
			Expect(inCluster("replay", "-f", policyFile(spec), "-f", file(guardrail))).To(unchanged(1))
		})

		It("fail if an archive cannot be read, or no run is selected", func() {
			Expect(inCluster("replay", "-f", policyFile(asksByDefault))).To(ends(1, "", "nothing was judged"))
			store("a", usual())
			store("b", usual())
			delete(objects, "a")
			Expect(inCluster("replay", "-f", policyFile(asksByDefault))).To(ends(1, `(?s)incomplete: a: .*5 unchanged`, "1 run could not be read"))
			Expect(inCluster("suggest")).To(ends(1, nothing, "1 run could not be read"))
		})

		DescribeTable("heed an Approval whose run has no journal", func(name string, args tool.Args, change func(*v1alpha1.ApprovalSpec), proposed ...string) {
			store("a", approvedThrice(asksByDefault, "make test").write("a", personApproves).write("a", personApproves).write("a", personApproves))
			objects["p"] = json.RawMessage(orPanic(yaml.YAMLToJSON([]byte(object("ToolPolicy", asksByDefault)))))
			spec := v1alpha1.ApprovalSpec{Decision: v1alpha1.DecisionReject, Request: v1alpha1.ApprovalRequest{
				Run: "gone", Tool: name, Arguments: runtime.RawExtension{Raw: orPanic(json.Marshal(args))}, ArgumentsDigest: tool.Digest(args),
			}}
			if change != nil {
				change(&spec)
			}
			approvals.Items = []v1alpha1.Approval{{Spec: spec}}
			var report suggest.Report
			Expect(json.Unmarshal([]byte(inCluster("suggest", "-o", "json").Out), &report)).To(Succeed())
			var subjects []string
			for _, p := range report.Proposals {
				subjects = append(subjects, p.Subject)
			}
			Expect(subjects).To(ConsistOf(proposed))
			Expect(report.LeftOut).To(HaveLen(2 - len(proposed)))
		},
			Entry("rejected", tool.RunCommand, tool.Args{"command": "ls && make -k test"}, nil, "write_file a"),
			Entry("edited", tool.RunCommand, tool.Args{"command": "make test"}, func(s *v1alpha1.ApprovalSpec) {
				s.Decision, s.EditedArguments = v1alpha1.DecisionApprove, &runtime.RawExtension{Raw: []byte(`{"command":"ls"}`)}
			}, "write_file a"),
			Entry("approved", tool.RunCommand, tool.Args{"command": "make test"}, func(s *v1alpha1.ApprovalSpec) { s.Decision = v1alpha1.DecisionApprove }, "make test", "write_file a"),
			Entry("trimmed, with whole arguments", tool.RunCommand, tool.Args{"command": "make other"}, func(s *v1alpha1.ApprovalSpec) { s.Trimmed = true }, "make test", "write_file a"),
			Entry("trimmed, with a part of a command", tool.RunCommand, tool.Args{"command": "ls"}, func(s *v1alpha1.ApprovalSpec) {
				s.Trimmed, s.Request.ExactArguments = true, &v1alpha1.ExactArguments{}
			}),
			Entry("trimmed, with a path", tool.WriteFile, tool.Args{"json": "{"}, func(s *v1alpha1.ApprovalSpec) {
				s.Trimmed, s.Request.ExactArguments, s.Request.ResolvedPath = true, &v1alpha1.ExactArguments{}, "a"
			}, "make test"),
			Entry("with arguments that cannot be read", tool.RunCommand, tool.Args{"command": "ls"}, func(s *v1alpha1.ApprovalSpec) {
				s.Request.ExactArguments = &v1alpha1.ExactArguments{ConfigMaps: []string{"gone"}}
			}),
		)

		It("propose nothing if the Approvals cannot be listed", func() {
			store("a", approvedThrice(asksByDefault, "make test"))
			delete(objects, "approvals")
			Expect(inCluster("suggest")).To(ends(1, nothing, "reading the Approvals"))
		})

		It("try a proposal in the cluster's policy", func() {
			store("a", approvedThrice(asksByDefault, "make test"))
			objects["p"] = json.RawMessage(orPanic(yaml.YAMLToJSON([]byte(object("ToolPolicy", asksByDefault)))))
			Expect(inCluster("suggest", "-o", "json")).To(ends(0, `"triedInPolicy":true,"subject":"make test","saved":3`, nothing))
		})
	})
})

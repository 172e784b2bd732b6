package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/replay"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const policiesSpec = `{
  profile: coding,
  gating: {default: approve, rules: [
    {name: no-ci-edits, categories: [write], inside: [.github/workflows], action: block, message: Propose changes to CI in your answer.},
    {name: edits, categories: [write], inside: [src], action: allow},
    {categories: [read], action: allow},
    {name: eu-only, tools: [wiki__edit], when: "deps.region != 'eu'", action: block},
    {tools: [run_command], action: allow}]},
  commands: {default: approve, rules: [
    {name: no-push, commands: [git], subcommands: [push], action: block},
    {readOnly: true, action: allow},
    {name: build, commands: [go, make], subcommands: [build, test], action: allow}]},
  network: {allow: [{host: proxy.golang.org}, {host: api.example.com, ports: [8443], approvedOnly: true}]},
  mcpServers: [{name: wiki, url: "https://wiki.example.com/mcp"}],
  sandbox: {hidden: ["**/.env"]},
  approvals: {timeout: 4h},
  tests: [{tool: run_command, args: {command: git push}, expect: block}, {tool: read_file, args: {path: a}, expect: allow}]}`

const policiesFloor = `{commands: {default: allow, unparseable: approve, rules: [{name: no-make, commands: [make], action: block}]}}`

func policiesManifest(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: gatehouse.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
}

// policiesPlugin runs a command of the plugin on policies, and decodes what it prints.
func policiesPlugin[T any](manifests string, args ...string) (printed T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(runPlugin(manifests, append(args, "-f", "-", "-o", "json")...)), &printed)).To(Succeed())
	return printed
}

// policiesSeedRun seeds a run that made calls under the ToolPolicy coding and the guardrail floor. A call is a command, or
// "write PATH". It returns the run's journal.
func policiesSeedRun(name string, ended time.Duration, calls ...string) []journal.Entry {
	GinkgoHelper()
	var objects []json.RawMessage
	for _, manifest := range []string{policiesManifest("ToolPolicy", "coding", policiesSpec), policiesManifest("ClusterToolPolicy", "floor", policiesFloor)} {
		raw, err := yaml.YAMLToJSON([]byte(manifest))
		Expect(err).NotTo(HaveOccurred())
		objects = append(objects, raw)
	}
	gate, err := policy.LoadGate(objects, false)
	Expect(err).NotTo(HaveOccurred())
	entries := []journal.Entry{{Type: journal.Start, Run: name}}
	for i, typed := range calls {
		id, call := fmt.Sprint(i+1, ".1"), policy.Call{Tool: tool.RunCommand, Args: tool.Args{"command": typed}}
		if path, isWrite := strings.CutPrefix(typed, "write "); isWrite {
			call = policy.Call{Tool: tool.WriteFile, Args: tool.Args{"path": path, "content": "x"}}
		}
		arguments, err := json.Marshal(call.Args)
		Expect(err).NotTo(HaveOccurred())
		v := gate.Judge(call)
		entries = append(entries,
			journal.Entry{Type: journal.Turn, Turn: i + 1, Calls: []journal.ToolCall{{ID: id, Name: call.Tool, Arguments: string(arguments)}}},
			journal.Entry{Type: journal.Verdict, Call: id, Tool: call.Tool, Action: string(v.Action), Rule: v.Rule, Reason: v.Explain(), Path: v.Path},
			journal.Entry{Type: journal.Result, Call: id})
	}
	entries = stamped(append(entries, journal.Entry{Type: journal.End}))
	seedFinishedRun(name, archived{Journal: entries}, policiesUnder("coding"), func(run *v1alpha1.AgentRun) {
		run.Status.CompletionTime = new(metav1.NewTime(time.Now().Add(ended)))
	})
	return entries
}

func policiesUnder(name string) func(*v1alpha1.AgentRun) {
	return func(run *v1alpha1.AgentRun) { run.Spec.PolicyRef = &v1alpha1.PolicyReference{Name: name} }
}

var _ = Describe("Policies", func() {
	var (
		path  string
		vera  *person
		floor = policiesManifest("ClusterToolPolicy", "floor", policiesFloor)
		// edited allows writes in docs in place of src.
		edited = policiesManifest("ToolPolicy", "coding", strings.Replace(policiesSpec, "[src]", "[docs]", 1))
	)
	BeforeEach(func() {
		seedPolicy("coding", policiesSpec)
		seedClusterPolicy("floor", policiesFloor)
		path, vera = consolepath.Policy(namespace, "coding"), newPerson("vera")
		vera.Grant(viewerRole, wholeCluster)
	})

	It("lists and shows what each person may read", func() {
		Expect(vera.Get(consolepath.Policies).Links()).To(ContainElements(path, consolepath.ClusterPolicy("floor")))
		page := vera.Get(path)
		Expect(page.Text).To(MatchRegexp(`Profile coding.*no-ci-edits category write inside .github/workflows.* block 1 edits .*Any other call approve.*no-push.*proxy.golang.org`))
		Expect(page.Links()).To(ContainElement(consolepath.ClusterPolicy("floor")))
		manifest := vera.Get(path + "?tab=yaml").Text
		Expect(manifest).To(ContainSubstring("kind: ToolPolicy metadata: name: coding namespace: " + namespace + " spec: profile: coding"))
		Expect(manifest).NotTo(ContainSubstring("status:"))

		author := newPerson("ari", policyAuthorRole)
		page = author.Get(consolepath.Policies)
		Expect(page.Links()).To(ContainElement(path))
		Expect(page.Text).To(And(ContainSubstring("You may not list ClusterToolPolicies"), Not(ContainSubstring("floor"))))
		Expect(author.Get(consolepath.ClusterPolicy("floor")).Status).To(Equal(http.StatusForbidden))
		Expect(author.Get(path + "?tool=run_command&input=make+test").Text).To(MatchRegexp("It would run.*A guardrail that you cannot see may be stricter"))

		nobody := newPerson("nobody")
		Expect(nobody.Get(consolepath.Policies).Status).To(Equal(http.StatusForbidden))
		Expect(nobody.Get(path).Status).To(Equal(http.StatusForbidden))
		Expect(nobody.Post(path, url.Values{"yaml": {"# mine"}, "action": {"test"}})).To(And(HaveField("Status", http.StatusForbidden), HaveField("Text", ContainSubstring("# mine"))))
		Expect(vera.Get(consolepath.ClusterPolicy("gone")).Status).To(Equal(http.StatusNotFound))
	})

	It("gives the verdict that the plugin's check gives", func() {
		manifests := policiesManifest("ToolPolicy", "coding", policiesSpec) + floor
		for query, args := range map[string][]string{
			"tool=run_command&input=git+-C+a+push":              {"run_command", "command=git -C a push"},
			"tool=run_command&input=make+test":                  {"run_command", "command=make test"},
			"tool=run_command&input=ls&args=escalate:+true":     {"run_command", "command=ls", "escalate=true"},
			"tool=write_file&input=src/a.go":                    {"write_file", "path=src/a.go"},
			"tool=write_file&input=a.go&unattended=on":          {"write_file", "path=a.go", "--unattended"},
			"tool=read_file&input=../a":                         {"read_file", "path=../a"},
			"tool=read_file&other=wiki__edit":                   {"wiki__edit"},
			"tool=gatehouse.publish&input=go.mod%0D%0AMakefile": {"gatehouse.publish", `paths=["go.mod", "Makefile"]`},
		} {
			want := policiesPlugin[struct{ Verdict, Reason string }](manifests, append([]string{"check"}, args...)...)
			shown := MatchRegexp(want.Verdict + " It would [a-z ]+ " + regexp.QuoteMeta(want.Reason))
			Expect(vera.Get(path+"?"+query).Text).To(shown, "%s", query)
			Expect(vera.Get(consolepath.ClusterPolicy("floor")+"?with="+namespace+"/coding&"+query).Text).To(shown, "%s", query)
		}
		Expect(vera.Get(path + "?tool=read_file&other=wiki__edit&deps=region:+eu").Text).To(MatchRegexp("It would wait for a person.*The MCP server was not asked"))
	})

	It("applies a guardrail by the namespace's labels, and in doubt applies it and says so", func() {
		seedClusterPolicy("elsewhere", "{namespaceSelector: {matchLabels: {tier: prod}}, permissions: {deny: [read_file]}}")
		const query = "?tool=read_file&input=a"
		Expect(vera.Get(path + query).Text).To(MatchRegexp("It would be refused.*You may not read the labels .* ClusterToolPolicy/elsewhere is taken to apply"))
		vera.Grant(policyAuthorRole, namespace)
		Expect(vera.Get(path + query).Text).To(And(ContainSubstring("It would run"), Not(ContainSubstring("elsewhere"))))
	})

	It("keeps a copy with a mistake, offers it as a download, and saves nothing", func() {
		before := fetch(&v1alpha1.ToolPolicy{ObjectMeta: named("coding")})
		editor := vera.Get(path + "?tab=edit")
		Expect(vera.Submit(editor, "Check and run its tests", nil).Text).To(ContainSubstring("The copy is valid. Tests: 2 passed"))

		mistaken := strings.Replace(edited, "inside: [docs]", "insde: [docs]", 1)
		page := vera.Submit(editor, "Replay", url.Values{"yaml": {mistaken}, "input": {"my command"}})
		Expect(page.Status).To(Equal(http.StatusBadRequest))
		Expect(page.Text).To(MatchRegexp(`Line 9: spec.gating.rules\[1\].insde: unknown key; did you mean "inside"\?.*my command`))
		download := vera.Submit(page, "Download", nil)
		Expect(download.HTML).To(Equal(mistaken))
		Expect(download.Header.Get("Content-Disposition")).To(Equal("attachment; filename=coding.yaml"))

		page = vera.Submit(editor, "Show the verdict", url.Values{"yaml": {strings.Replace(edited, "[push]", "[pull]", 1)}, "input": {"git pull"}})
		Expect(page.Text).To(MatchRegexp(`Tests: 1 failed, of 2.*expects block, but the verdict is approve.*would refuse this copy.*It would be refused`))
		Expect(fetch(before)).To(Equal(before))
	})

	It("replays the policy's runs as the plugin does, and says what it could not read or judge", func() {
		journals, err := journal.Encode(append(
			policiesSeedRun("older", -time.Hour, "write src/a.go", "write src/b.go", "write src/c.go", "make test"),
			policiesSeedRun("newer", 0, "write docs/a.md", "write docs/b.md", "git push")...))
		Expect(err).NotTo(HaveOccurred())
		file := filepath.Join(GinkgoT().TempDir(), "journals.jsonl")
		Expect(os.WriteFile(file, journals, 0o600)).To(Succeed())
		want := policiesPlugin[replay.Report](edited+floor, "replay", "--journal", file)
		Expect(want).To(And(HaveField("Looser", 2), HaveField("Stricter", 3), HaveField("Unchanged", 2)))
		seedRun("lost", v1alpha1.RunFailed, policiesUnder("coding"), func(run *v1alpha1.AgentRun) { run.Status.CompletionTime = run.Status.StartTime })
		seedRun("of-no-policy", v1alpha1.RunFailed)

		form := url.Values{"yaml": {edited}, "action": {"replay"}}
		page := vera.Post(path, form)
		Expect(page.Text).To(MatchRegexp(`7 calls in 3 finished runs of ToolPolicy/coding. Looser 2 Stricter 3 Unchanged 2 Not judged 0 Looser: 2 calls.*Stricter: 3 calls.*lost: it stored no journal`))
		for _, c := range want.Changes {
			Expect(page.Text).To(ContainSubstring(fmt.Sprintf("Was %s %s Now %s %s", c.From, c.RecordedRule, c.To, c.Rule)))
			for _, e := range c.Examples {
				Expect(page.Text).To(ContainSubstring(e.Tool + " " + e.Summary))
				Expect(page.Links()).To(ContainElement(consolepath.Run(namespace, e.Run)))
			}
		}
		Expect(newPerson("ari", policyAuthorRole).Post(path, form).Text).To(MatchRegexp("Not judged: 1 call Because ClusterToolPolicy/floor decided, and .* you may not list it"))
		Expect(newPerson("rae", newRole("get", "toolpolicies")).Post(path, form)).To(And(HaveField("Status", http.StatusForbidden), HaveField("Text", ContainSubstring("inside: [docs]"))))

		form.Set("runs", "1")
		Expect(vera.Post(path, form).Text).To(ContainSubstring("3 calls in the latest 1 of 3 finished runs of ToolPolicy/coding. Looser 2 Stricter 0"))
		form.Set("runs", "201")
		Expect(vera.Post(path, form)).To(And(HaveField("Status", http.StatusBadRequest), HaveField("Text", ContainSubstring("from 1 to 200 runs"))))

		form = url.Values{"yaml": {strings.ReplaceAll(floor, "make", "npm")}, "action": {"replay"}}
		Expect(vera.Post(consolepath.ClusterPolicy("floor"), form).Text).To(ContainSubstring("Name the ToolPolicy whose runs"))
		form.Set("with", namespace+"/coding")
		Expect(vera.Post(consolepath.ClusterPolicy("floor"), form).Text).To(MatchRegexp(`Looser: 1 call Was block ClusterToolPolicy/floor .* run_command make test`))
	})

	It("keeps hostile text as text", func() {
		quoted, err := json.Marshal(hostile)
		Expect(err).NotTo(HaveOccurred())
		seedPolicy("odd", fmt.Sprintf("{gating: {rules: [{tools: [read_file], action: block, message: %s}]}}", quoted))
		odd := consolepath.Policy(namespace, "odd")
		for _, query := range []string{"", "?tab=yaml", "?tab=edit"} {
			expectHarmless(vera.Get(odd + query))
		}
		Expect(vera.Submit(vera.Get(odd+"?tab=edit"), "Check and run its tests", nil).Text).To(ContainSubstring("The copy is valid"))
		expectHarmless(vera.Get(path + "?tool=run_command&input=" + url.QueryEscape(hostile)))
		expectHarmless(vera.Post(path, url.Values{"yaml": {hostile}}))
		policiesSeedRun("odd", 0, "write docs/"+hostile[:45])
		expectHarmless(vera.Post(path, url.Values{"yaml": {edited}, "action": {"replay"}}))
	})

	It("lets a person try a call and replay a copy in a browser", func() {
		policiesSeedRun("update-docs", 0, "write docs/install.md", "write docs/a.md", "write src/a.go", "go test ./...")
		t := vera.Open(consolepath.Policies)
		t.ExpectAccessible()
		t.Click("coding")
		t.Type("Command or path", "git -C app push")
		t.Click("Show the verdict")
		Expect(t.Path()).To(ContainSubstring("input=git+-C+app+push"))
		Expect(t.Text()).To(MatchRegexp("no-push program git subcommand push This rule decided"))
		Eventually(t.Focused).Should(ContainSubstring("It would be refused"))
		t.ExpectAccessible()

		t.Click("Edit a copy")
		original := t.Value("Your copy")
		t.Type("Your copy", strings.Replace(original, "profile", "profil", 1))
		t.Click("Check and run its tests")
		t.Click("Line 7")
		Expect(evaluate[string](t, "(e => e.value.slice(e.selectionStart, e.selectionEnd))(document.activeElement)")).To(Equal("  profil: coding"))
		t.Type("Your copy", strings.Replace(original, "[src]", "[docs]", 1))
		t.Click("Replay")
		Expect(t.Text()).To(ContainSubstring("3 verdicts would change"))
		const mayLeave = `dispatchEvent(new Event("beforeunload", {cancelable: true}))`
		Expect(evaluate[bool](t, mayLeave)).To(BeFalse(), "the browser must ask before it drops the copy")
		t.Click("Copy the YAML")
		Expect(evaluate[bool](t, mayLeave)).To(BeTrue())
		t.ExpectAccessible()
	})
})

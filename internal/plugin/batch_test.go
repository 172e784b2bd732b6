//go:build linux

package plugin_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

// batchServer is an API server with one batch.
type batchServer struct {
	batch      *v1alpha1.AgentBatch
	runs       []v1alpha1.AgentRun
	configMaps map[string]corev1.ConfigMap
	// changes each reach one watch, which is then dropped. After the last, the batch is gone.
	changes []v1alpha1.AgentBatchStatus
	// refusal is the answer to writes, if it has a code.
	refusal metav1.Status
	// warning comes with the answer to each write, if it is set.
	warning string
	writes  []string
	// refuses limits refusal to some writes, if it is set.
	refuses func(*http.Request) bool
	pages   int
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

func (s *batchServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	reply, query := json.NewEncoder(w), r.URL.Query()
	switch name := path.Base(r.URL.Path); {
	case r.Method != http.MethodGet:
		if s.warning != "" {
			w.Header().Set("Warning", `299 - "`+s.warning+`"`)
		}
		body, _ := io.ReadAll(r.Body)
		s.writes = append(s.writes, r.Method+" "+r.URL.RequestURI()+" "+string(body))
		if s.refusal.Code != 0 && (s.refuses == nil || s.refuses(r)) {
			s.refusal.APIVersion, s.refusal.Kind, s.refusal.Status = "v1", "Status", metav1.StatusFailure
			w.WriteHeader(int(s.refusal.Code))
			body, _ = json.Marshal(s.refusal)
		}
		_, _ = w.Write(body)
	case query.Has("watch") && len(s.changes) == 0:
		_ = reply.Encode(map[string]any{"type": "DELETED", "object": s.batch})
	case query.Has("watch"):
		s.batch.Status, s.changes = s.changes[0], s.changes[1:]
		_ = reply.Encode(map[string]any{"type": "MODIFIED", "object": s.batch})
	case name == "agentbatches":
		_ = reply.Encode(v1alpha1.AgentBatchList{TypeMeta: typeMeta("AgentBatchList"), Items: []v1alpha1.AgentBatch{*s.batch}})
	case name == "agentruns":
		from, _ := strconv.Atoi(query.Get("continue"))
		limit, _ := strconv.Atoi(query.Get("limit"))
		to := min(from+cmp.Or(limit, len(s.runs)), len(s.runs))
		page := v1alpha1.AgentRunList{TypeMeta: typeMeta("AgentRunList"), Items: s.runs[from:to]}
		s.pages++
		if to < len(s.runs) {
			page.Continue = fmt.Sprint(to)
		}
		_ = reply.Encode(page)
	case strings.Contains(r.URL.Path, "/agentrequests/"):
		w.WriteHeader(http.StatusNotFound)
	case name == s.batch.Name:
		_ = reply.Encode(s.batch)
	case strings.Contains(r.URL.Path, "/agentruns/"):
		_ = reply.Encode(s.runs[slices.IndexFunc(s.runs, func(run v1alpha1.AgentRun) bool { return run.Name == name })])
	case s.configMaps[name].BinaryData != nil:
		_ = reply.Encode(s.configMaps[name])
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

// addRun gives an item a run that has stored files, given as name and content in turn.
func (s *batchServer) addRun(item int, status v1alpha1.AgentRunStatus, files ...string) {
	name := fmt.Sprint("run-", len(s.runs))
	if files != nil {
		packed := archiveOf(files...)
		s.configMaps[name] = corev1.ConfigMap{BinaryData: map[string][]byte{v1alpha1.OutputPartKey: packed}}
		status.Outputs = &v1alpha1.StoredOutputs{ConfigMaps: []string{name}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed))}
	}
	s.runs = append(s.runs, v1alpha1.AgentRun{Status: status, ObjectMeta: s.owns(name, map[string]string{v1alpha1.ItemLabel: fmt.Sprint(item), v1alpha1.TryLabel: "1"})})
}

func (s *batchServer) owns(name string, labels map[string]string) metav1.ObjectMeta {
	return owned.FromTemplate(s.batch, v1alpha1.AgentBatchKind, name, v1alpha1.TemplateMetadata{}, labels)
}

// readFrom makes the batch one that has copied its items from a file.
func (s *batchServer) readFrom(file string) {
	s.batch.Spec.Items, s.batch.Status.ItemsConfigMap = nil, "copy"
	s.batch.Spec.ItemsFrom = &v1alpha1.ItemsSource{ConfigMapKeyRef: v1alpha1.ConfigMapKeyReference{Name: "edited", Key: "all.csv"}}
	s.configMaps["copy"] = corev1.ConfigMap{ObjectMeta: s.owns("copy", nil), BinaryData: map[string][]byte{"all.csv": []byte(file)}}
	s.configMaps["edited"] = corev1.ConfigMap{BinaryData: map[string][]byte{"all.csv": []byte(file)}}
}

var _ = Describe("A batch", func() {
	var (
		s   *batchServer
		api *httptest.Server
	)
	plugin := func(args ...string) outcome { return run(append(args, "--server", api.URL)...) }
	running := func(succeeded int32) v1alpha1.AgentBatchStatus {
		return v1alpha1.AgentBatchStatus{Phase: v1alpha1.RunRunning, Total: 4, Active: 1, Succeeded: succeeded, Usage: v1alpha1.BatchUsage{InputTokens: 12000, OutputTokens: 300}}
	}

	BeforeEach(func() {
		GinkgoT().Setenv("KUBECONFIG", os.DevNull)
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		s = &batchServer{configMaps: map[string]corev1.ConfigMap{}, batch: &v1alpha1.AgentBatch{
			TypeMeta: typeMeta(v1alpha1.AgentBatchKind), ObjectMeta: metav1.ObjectMeta{Name: "audit", Namespace: "default", UID: "u"},
			Spec: v1alpha1.AgentBatchSpec{Items: []v1alpha1.BatchItem{{"name": "api"}, {"name": "../API"}, {"name": "=web"}, {"name": "late"}}},
			Status: v1alpha1.AgentBatchStatus{
				Phase: v1alpha1.RunFailed, StartTime: new(metav1.Now()), Total: 4, Succeeded: 2, SucceededItems: "0-1", Failed: 1, FailedItems: "2",
			},
		}}
		s.addRun(0, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded, Result: &runtime.RawExtension{Raw: []byte(`{"a":1}`)}, Usage: v1alpha1.Usage{InputTokens: 7, Spending: v1alpha1.Spending{Cost: "0.07"}}}, "workspace/out/a", "0")
		s.addRun(1, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded, Output: "=é\x1b[2J\nb"}, "workspace/out/a", "1")
		s.addRun(2, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed, Usage: v1alpha1.Usage{Turns: 1}}, []string{}...)
		api = httptest.NewServer(s)
		DeferCleanup(api.Close)
	})

	Describe("is followed", func() {
		It("across a dropped watch, to its end", func() {
			s.batch.Status, s.changes = running(0), []v1alpha1.AgentBatchStatus{running(1), {Phase: v1alpha1.RunSucceeded, Total: 4, Succeeded: 4, FilesChanged: 1, Unanswered: 3}}
			Expect(plugin("batch", "progress", "audit")).To(Equal(outcome{Out: "" +
				"[--------------------] 0/4: 0 succeeded, 0 failed, 1 active, 0 files changed, 12.3k tokens\n" +
				"[#####---------------] 1/4: 1 succeeded, 0 failed, 1 active, 0 files changed, 12.3k tokens\n" +
				"[####################] 4/4: 4 succeeded, 0 failed, 0 active, 1 file changed, 3 unanswered, 0 tokens\n"}))
		})

		DescribeTable("with its tokens rounded", func(tokens int64, shown string) {
			s.batch.Status.Usage.InputTokens = tokens
			Expect(plugin("batch", "progress", "audit").Out).To(HaveSuffix(", " + shown + " tokens\n"))
		}, Entry(nil, int64(9_999), "9999"), Entry(nil, int64(999_949), "999.9k"), Entry(nil, int64(999_950), "1.00M"))

		DescribeTable("with its cost", func(spent v1alpha1.Spending, limit, shown, data string) {
			s.batch.Status.Usage, s.batch.Spec.Limits.Cost = v1alpha1.BatchUsage{InputTokens: 9, Spending: spent}, limit
			Expect(plugin("batch", "progress", "audit").Out).To(HaveSuffix("9 tokens" + shown + "\n"))
			Expect(plugin("batch", "progress", "audit", "-o", "json").Out).To(HaveSuffix(`"tokens":9,` + data + "}\n"))
		},
			Entry(nil, v1alpha1.Spending{Cost: "1.5"}, "25", ", $1.50/$25.00", `"cost":"1.5","costLimit":"25"`),
			Entry(nil, v1alpha1.Spending{PartialCost: "0.0312", UnpricedTurns: 2}, "", ", at least $0.0312", `"partialCost":"0.0312","unpricedTurns":2`),
			Entry(nil, v1alpha1.Spending{UnpricedTurns: 2}, "1", ", unknown/$1.00", `"unpricedTurns":2,"costLimit":"1"`),
		)

		It("with an exit status for how it ends", func() {
			Expect(plugin("batch", "progress", "batch/audit")).To(ends(1, `^\[#{10}x{5}-{5}\] 3/4`, "ended as Failed"))
			s.batch.Status = running(0)
			Expect(plugin("batch", "progress", "audit", "--watch=false", "-o", "json")).To(ends(0, `"tokens":12300,"unpricedTurns":1}\n$`, nothing))
			s.batch.Status.Conditions = []metav1.Condition{
				{Type: v1alpha1.ConditionSucceeded, Reason: "RunRefused", Message: "No\x1b quota."}, {Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue},
			}
			Expect(plugin("batch", "progress", "audit")).To(ends(1, `^stuck +RunRefused: No\\u001b quota`, "the batch was deleted"))
		})

		It("on one line of a terminal", func() {
			GinkgoT().Setenv("TERM", "xterm")
			screen, terminal, err := pty.Open()
			Expect(err).To(Succeed())
			DeferCleanup(screen.Close)
			DeferCleanup(terminal.Close)
			Expect(pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 77})).To(Succeed())
			s.batch.Status, s.changes = running(0), []v1alpha1.AgentBatchStatus{s.batch.Status}
			Expect(runOn(nil, terminal, "batch", "progress", "audit", "--server", api.URL).Status).To(Equal(1))
			Eventually(gbytes.BufferReader(screen)).Should(gbytes.Say(`^(\r\x1b\[2K\[[^\r\n]{75}){2}\r\n$`))
		})
	})

	Describe("has results", func() {
		It("as a table, JSON Lines and CSV", func() {
			s.addRun(0, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded, Output: "of an earlier batch of that name"})
			s.runs[3].OwnerReferences[0].UID = "earlier"
			s.runs[0].Status.Changes, s.runs[0].Status.Usage.Unanswered = &v1alpha1.Changes{Files: 12}, 34
			s.runs[2].Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionSucceeded, Reason: "Broke", Message: "It\nbroke."}}
			s.batch.Status.Usage = v1alpha1.BatchUsage{InputTokens: 7, Spending: v1alpha1.Spending{PartialCost: "0.07", UnpricedTurns: 1}}
			Expect(plugin("batch", "results", "audit")).To(Equal(outcome{Out: `INDEX   NAME     PHASE       REASON   CHANGED   UNANSWERED   TRIES   TOKENS   COST   RUN     MESSAGE     OUTPUT
0       api      Succeeded   -        12        34           1       7        0.07   run-0   -           {"a":1}
1       ../API   Succeeded   -        -         0            1       0        0      run-1   -           =é\u001b[2J b
2       =web     Failed      Broke    -         0            1       0        -      run-2   It broke.   -
3       late     NotRun      -        0         0            0       0        0      -       -           -

Items: 4 (2 succeeded, 1 failed). Files changed: at least 12. Tokens of all tries: 7. Cost of all tries: at least $0.07.
`}))
			Expect(strings.Split(plugin("batch", "results", "audit", "-o", "jsonl").Out, "\n")).To(HaveExactElements(
				MatchRegexp(`"filesChanged":12,"unanswered":34,.*"result":{"a":1},"item":{"name":"api"}`),
				ContainSubstring(`"output":"=é\u001b[2J\nb"`), ContainSubstring(`"=web"`), ContainSubstring("NotRun"), ""))
			file, marked := strings.CutPrefix(plugin("batch", "results", "audit", "-o", "csv").Out, "\ufeff")
			Expect(marked).To(BeTrue())
			Expect(csv.NewReader(strings.NewReader(file)).ReadAll()).To(HaveExactElements(
				ContainElements("output", "filesChanged", "unanswered"), ContainElements("7", "0.07", `{"a":1}`, "12", "34"),
				ContainElement("'=é\\u001b[2J\nb"), ContainElement("'=web"), ContainElement("NotRun")))
		})

		It("with each item's pull request, or why there is none", func() {
			url := "https://git.example.com/" + strings.Repeat("a", 100) + "/pulls/7"
			s.batch.Spec.Template.Spec.Outputs = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{}}
			s.runs[0].Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: url}
			s.runs[2].Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestNotPublished, Message: "=No\x1b."}
			Expect(plugin("batch", "results", "audit").Out).To(MatchRegexp(
				`OUTPUT +PR-STATE +PULL-REQUEST\n0 .* Opened +` + url + `\n1 .* - +-\n2 .* NotPublished +=No\\u001b.\n`))
			Expect(plugin("batch", "results", "audit", "-o", "json").Out).To(ContainSubstring(`"pullRequest":{"state":"Opened","url":"` + url))
			Expect(plugin("batch", "results", "audit", "-o", "csv").Out).To(And(ContainSubstring(",unanswered,pullRequestState,pullRequestURL,pullRequestMessage\n"),
				ContainSubstring(",Opened,"+url+",\n"), ContainSubstring(",NotPublished,,'=No\\u001b.\n")))
		})

		It("for 10,000 items of a file, read in pages", func() {
			file := []string{"name"}
			s.runs, s.batch.Status.Total, s.batch.Status.SucceededItems, s.batch.Status.FailedItems = nil, 10000, "0-9999", ""
			for i := range 10000 {
				file = append(file, fmt.Sprint("repo-", i))
				s.addRun(i, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunSucceeded, Output: "clean"})
			}
			s.readFrom(strings.Join(file, "\n"))
			table := plugin("batch", "results", "audit").Out
			Expect(strings.Count(table, "clean\n")).To(Equal(10000))
			Expect(table).To(ContainSubstring("9999    repo-9999"))
			Expect(s.pages).To(BeNumerically(">", 10))
		})

		It("also once its copy of the items is lost, which a rerun needs", func() {
			s.readFrom("name\nonly-one")
			Expect(plugin("batch", "results", "audit")).To(ends(0, `2 +- +Failed`, "without their names.*no longer the batch's copy"))
			Expect(plugin("batch", "rerun", "audit")).To(ends(1, nothing, "no longer the batch's copy"))
			s.batch.Status = v1alpha1.AgentBatchStatus{}
			Expect(plugin("batch", "results", "audit")).To(ends(1, nothing, "has not read its items from the ConfigMap edited"))
		})
	})

	It("keeps each item's pull request over two reruns, even with corrected items", func() {
		rerun := func(args ...string) (again v1alpha1.AgentBatch) {
			GinkgoHelper()
			printed := plugin(append([]string{"batch", "rerun", s.batch.Name, "--dry-run", "-o", "json"}, args...)...)
			Expect(json.Unmarshal([]byte(printed.Out), &again)).To(Succeed(), printed.Err)
			return again
		}
		s.batch.Spec.Template.Spec.Outputs = &v1alpha1.Outputs{PullRequest: &v1alpha1.PullRequest{}}
		s.readFrom("name,repo\napi,a\n,b\nweb,c\nlate,d")
		first := rerun("--item", "1", "--item", "web")
		Expect(first.Spec.Template.Spec.PullRequest().Branch).To(Equal("{{ item.gatehouse.dev/branch }}"))
		Expect(first.Spec.Items).To(HaveExactElements(
			HaveKeyWithValue("gatehouse.dev/branch", "gatehouse/default/audit_1"), HaveKeyWithValue("gatehouse.dev/branch", "gatehouse/default/audit_web")))

		first.Status = v1alpha1.AgentBatchStatus{Phase: v1alpha1.RunFailed, StartTime: new(metav1.Now()), Total: 2, SucceededItems: "0", FailedItems: "1"}
		s.batch, s.configMaps["edited"].BinaryData["all.csv"] = &first, []byte("name,repo\napi,a\n,b\nweb,new\nlate,d")
		Expect(rerun().Spec.Items).To(HaveExactElements(v1alpha1.BatchItem{"name": "web", "repo": "new", "gatehouse.dev/branch": "gatehouse/default/audit_web"}))

		s.batch.Spec.Template.Spec.PullRequest().Branch = "mine"
		Expect(rerun("--original-items").Spec.Template.Spec.Outputs.PullRequest.Branch).To(Equal("mine"))
	})

	Describe("is copied", func() {
		It("to a directory for each item", func() {
			dir := tree{}.Create()
			Expect(plugin("cp", "batch/audit", dir)).To(ends(0, nothing, "web@2: .*kept no files(?s:.*)2, from 2 of 4 items"))
			Expect(plugin("cp", "agentbatch/audit:out/a", dir).Status).To(BeZero())
			Expect(sandboxtest.Read(dir)).To(Equal(tree{"api/out/a": "0", "API@1/out/a": "1", "api/a": "0", "API@1/a": "1"}))
			Expect(plugin("cp", "batch/audit", dir)).To(ends(1, nothing, "add --overwrite"))
			Expect(plugin("cp", "batch/audit", dir, "--overwrite").Status).To(BeZero())
			Expect(plugin("cp", "batch/audit:typo", dir)).To(ends(1, nothing, "no item .* has anything to copy"))
		})

		It("with a mark beside the outputs of a failed item, until a success overwrites them", func() {
			dir := tree{}.Create()
			s.runs = s.runs[:2]
			s.addRun(2, v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed}, "workspace/out/a", "half")
			Expect(plugin("cp", "batch/audit", dir)).To(ends(0, nothing, "web@2: the item ended as Failed(?s:.*)did not succeed: 1"))
			Expect(sandboxtest.Read(dir)).To(And(HaveLen(4), HaveKeyWithValue("web@2@FAILED.txt", HavePrefix("The run run-2 ended as Failed"))))
			s.runs[2].Status.Phase, s.batch.Status.SucceededItems, s.batch.Status.FailedItems = v1alpha1.RunSucceeded, "0-2", ""
			Expect(plugin("cp", "batch/audit", dir, "--overwrite").Status).To(BeZero())
			Expect(sandboxtest.Read(dir)).To(HaveLen(3))
		})

		DescribeTable("except for an item that fails", func(spoil func(dir, outside string), why string) {
			dir, outside := tree{}.Create(), tree{}.Create()
			spoil(dir, outside)
			Expect(plugin("cp", "batch/audit", dir)).To(ends(1, nothing, "error: api: .*"+why+"(?s:.*)1 of 4 items could not be copied"))
			Expect(os.ReadFile(dir + "/API@1/out/a")).To(BeEquivalentTo("1"))
			Expect(sandboxtest.Read(outside)).To(BeEmpty())
		},
			Entry(nil, func(_, _ string) { s.runs = s.runs[1:] }, "was deleted"),
			Entry(nil, func(_, _ string) { s.configMaps["run-0"] = s.configMaps["run-1"] }, "digest"),
			Entry(nil, func(dir, outside string) { Expect(os.Symlink(outside, dir+"/api")).To(Succeed()) }, "is a link"),
		)
	})

	It("has the log of each item that ran", func() {
		Expect(plugin("logs", "batch/audit", "../API").Err).To(HavePrefix("Item 1, try 1, is the run run-1\n"))
		Expect(plugin("logs", "batch/audit", "3")).To(ends(1, nothing, "no run to show: The batch ended before"))
		Expect(plugin("logs", "batch/audit", "typo")).To(ends(1, nothing, `name or the index "typo"`))
		s.batch.Spec.Items[0]["name"] = "1"
		Expect(plugin("logs", "batch/audit", "1")).To(ends(1, nothing, "write name=1 or index=1"))
		Expect(plugin("logs", "batch/audit", "name=1").Err).To(HavePrefix("Item 0,"))
	})

	It("lets one run be rerun, with nothing of its past", func() {
		old := &s.runs[2]
		old.Spec, old.Labels["team"] = v1alpha1.AgentRunSpec{Prompt: "Work.", Cancel: true, Suspend: true}, "web"
		Expect(plugin("rerun", "run-2", "-d")).To(ends(0, "^agentrun.gatehouse.dev/run-2-rerun\n$", ""))
		Expect(s.writes).To(HaveExactElements(And(
			ContainSubstring(`"labels":{"team":"web"},"annotations":{"gatehouse.dev/rerun-of":"run-2"}}`),
			Not(MatchRegexp("cancel|suspend|status|ownerReferences")), ContainSubstring("Work."))))
		old.Status.Phase = v1alpha1.RunRunning
		Expect(plugin("rerun", "run-2")).To(ends(1, nothing, "has not ended"))
	})

	Describe("is created", func() {
		create := func(items string, more ...string) outcome {
			return plugin(append([]string{"batch", "create", "Audit {{ item.name }}", "--model", "ollama:qwen3", "--base-url", "http://models.example:11434", "--items", items}, more...)...)
		}
		csvFile := func(content string) string { return tree{"items.csv": content}.Create() + "/items.csv" }

		It("with a short list inline, as a spreadsheet saves it", func() {
			Expect(create(csvFile("\ufeffName;url\r\napi;https://a.example/a\r\n"), "--git", "{{ item.url }}", "--retries", "2", "--name", "new")).To(ends(0, `/new created \(items: 1\)`, nothing))
			Expect(s.writes).To(HaveExactElements(ContainSubstring(`"items":[{"name":"api","url":"https://a.example/a"}],"retries":2`)))
		})

		It("and deleted again if the ConfigMap for a long list is refused", func() {
			s.refusal = metav1.Status{Code: 403, Message: "exceeded quota"}
			s.refuses = func(r *http.Request) bool {
				return path.Base(r.URL.Path) == "configmaps" && !r.URL.Query().Has("dryRun")
			}
			long := csvFile("name,note\na," + strings.Repeat("x", 70<<10))
			Expect(create(long, "--name", "new")).To(ends(1, nothing, "deleted again: exceeded quota"))
			Expect(s.writes[len(s.writes)-1]).To(MatchRegexp("^DELETE .*/agentbatches/new "))
			Expect(create(long, "--dry-run", "-o", "yaml").Out).To(MatchRegexp("kind: ConfigMap(?s:.*)kind: AgentBatch"))
		})

		DescribeTable("only from good input", func(content, why string, more ...string) {
			Expect(create(csvFile(content), more...)).To(ends(2, nothing, why))
			Expect(s.writes).To(BeEmpty())
		},
			Entry(nil, "name\na\na\n", "line 2 and item 1 on line 3 are both named"),
			Entry(nil, "name\ncaf\xe9\n", "line 2 is not UTF-8.*--items-encoding"),
			Entry("a file that is too large", strings.Repeat("a", 1<<20+1), "over 1 MiB"),
			Entry(nil, "name\na\n", "remove --ttl", "--ttl", "1h"),
			Entry(nil, "name\na\n", "--parallelism must", "--parallelism", "0"),
		)

		It("so that a rerun notices a correction of the local file", func() {
			items := csvFile("name,url\na,1\nb,2\nc,3\nd,4\n")
			var created v1alpha1.AgentBatch
			Expect(json.Unmarshal([]byte(create(items, "--dry-run", "-o", "json").Out), &created)).To(Succeed())
			s.batch.Spec, s.batch.Annotations = created.Spec, created.Annotations
			Expect(plugin("batch", "rerun", "audit", "--dry-run").Status).To(BeZero())
			Expect(os.WriteFile(items, []byte("name,url\nc,mended\n"), 0o600)).To(Succeed())
			Expect(plugin("batch", "rerun", "audit")).To(ends(1, nothing, "has changed since.*--items-file.*--original-items"))
			Expect(plugin("batch", "rerun", "audit", "--items-file", items).Status).To(BeZero())
			Expect(plugin("batch", "rerun", "audit", "--original-items").Status).To(BeZero())
			Expect(s.writes).To(HaveExactElements(ContainSubstring(`[{"name":"c","url":"mended"}]`), ContainSubstring(`[{"name":"c","url":"3"}]`)))
		})
	})

	Describe("is rerun", func() {
		It("with the items that are picked", func() {
			Expect(plugin("batch", "rerun", "audit", "--item", "3", "--item", "api")).To(ends(0, "items: 2", nothing))
			Expect(plugin("batch", "rerun", "audit", "--item", "typo")).To(ends(1, nothing, `"typo"`))
			Expect(s.writes).To(HaveExactElements(ContainSubstring(`"items":[{"name":"api"},{"name":"late"}]`)))
		})

		DescribeTable("with the corrections in its ConfigMap", func(before, after string, status int, printed, note string) {
			s.readFrom(before)
			s.configMaps["edited"].BinaryData["all.csv"] = []byte(after)
			Expect(plugin("batch", "rerun", "audit", "--dry-run", "-o", "json")).To(ends(status, printed, note))
		},
			Entry("by name", "name,u\na,1\nb,2\nc,3\nd,4", "name,u\nc,9\nz,0", 0, `"items":\[{"name":"c","u":"9"}\]`, "corrected values from the ConfigMap edited: c"),
			Entry("of a name", "name\na\nb\nc\nd", "name\na\nb\nsee\nd", 0, `"items":\[{"name":"see"}\]`, "corrected"),
			Entry("by position", "u\n1\n2\n3\n4", "u\n1\n2\n9\n4", 0, `"items":\[{"u":"9"}\]`, "corrected"),
			Entry("but not of an item that was removed", "name\na\nb\nc\nd", "name\na\nb\nd", 0, nothing, "left out: c"),
			Entry("but not by a guess", "u\n1\n2\n3\n4", "u\n2\n9\n5\n4", 1, nothing, "none can be taken for it.*--original-items"),
		)

		It("with the chosen items of its own copy", func() {
			s.readFrom("name\na\nb\nc\nd")
			Expect(plugin("batch", "rerun", "audit", "--items", "failed,unstarted", "--dry-run", "-o", "yaml")).To(ends(0, `kind: AgentBatch(?s:.*)items:\n  - name: c\n  - name: d\n$`, nothing))
			Expect(s.writes).To(BeEmpty())
			Expect(plugin("batch", "rerun", "audit")).To(ends(0, `^agentbatch.gatehouse.dev/audit-rerun created \(items: 1\)\n$`, "never started are left out: 1"))
			Expect(plugin("batch", "rerun", "audit", "--name", "other", "--dry-run=server")).To(ends(0, "/other created .*dry run", ""))
			Expect(s.writes).To(HaveExactElements(ContainSubstring(`"items":[{"name":"c"}]`), ContainSubstring("dryRun=All")))
		})

		It("with the warnings of admission, as a new run is", func() {
			s.warning = "a guardrail would refuse this"
			Expect(plugin("batch", "rerun", "audit")).To(ends(0, "created", "warning: "+s.warning))
			Expect(plugin("run", "Work.", "--model", "ollama:qwen3", "--base-url", "http://models.example:11434", "--detach")).To(ends(0, "^agentrun", "^warning: "+s.warning))
		})

		It("only once it has ended with failed items", func() {
			s.batch.Status.SucceededItems, s.batch.Status.FailedItems = "0-3", ""
			Expect(plugin("batch", "rerun", "audit")).To(ends(0, nothing, "no failed items"))
			s.batch.Status.Phase = v1alpha1.RunRunning
			Expect(plugin("batch", "rerun", "audit")).To(ends(1, nothing, "has not ended"))
			Expect(s.writes).To(BeEmpty())
		})

		DescribeTable("or it says why not", func(refusal metav1.Status, why string) {
			s.refusal = refusal
			Expect(plugin("batch", "rerun", "audit")).To(ends(1, nothing, why))
		},
			Entry(nil, metav1.Status{Code: 409, Reason: metav1.StatusReasonAlreadyExists}, "give a --name"),
			Entry(nil, metav1.Status{Code: 500, Message: "etcdserver: request is too large"}, "split it"),
			Entry(nil, metav1.Status{Code: 403, Message: "bob cannot create resource x"}, `"create" on agentbatches.gatehouse.dev .* gatehouse-runner`),
		)
	})

	It("is suspended, resumed and cancelled until it has ended", func() {
		Expect(plugin("cancel", "batch/audit")).To(ends(1, nothing, "the batch audit has already ended as Failed"))
		s.batch.Status = running(0)
		Expect(plugin("suspend", "abatch/audit")).To(ends(0, "^agentbatch.gatehouse.dev/audit suspended\n$", "no spec.persistence"))
		Expect(plugin("resume", "AgentBatch/audit").Status).To(BeZero())
		Expect(plugin("cancel", "agentbatch.gatehouse.dev/audit").Status).To(BeZero())
		Expect(s.writes).To(HaveExactElements(
			MatchRegexp(`/agentbatches/audit {"metadata":{"uid":"[^"]+"},"spec":{"suspend":true}}$`), HaveSuffix(`{"suspend":false}}`), HaveSuffix(`{"cancel":true}}`)))
	})

	DescribeTable("is completed", func(want string, words ...string) {
		last := len(words) - 1
		Expect(run(append(append([]string{"__complete"}, words[:last]...), "--server", api.URL, words[last])...).Out).To(HavePrefix(want))
	},
		Entry(nil, "audit\t", "batch", "results", "a"),
		Entry(nil, "batch/audit\t", "cancel", "b"),
		Entry(nil, "agentbatch/audit\t", "cp", "agentbatch/a"),
	)

	DescribeTable("is not touched on bad usage", func(why string, args ...string) {
		Expect(plugin(args...)).To(ends(2, nothing, why))
	},
		Entry(nil, "the usage is: kubectl gatehouse batch results BATCH", "batch", "results"),
		Entry(nil, "use json, jsonl, yaml or csv", "batch", "results", "audit", "-o", "xml"),
		Entry(nil, "add the name or the index of an item", "logs", "batch/audit"),
		Entry(nil, "names no batch", "cancel", "batch/"),
		Entry(nil, "go to a directory", "cp", "batch/audit:out/a", "-"),
		Entry(nil, "go to a directory", "cp", "batch/audit", "--patch"),
		Entry(nil, "--items is", "batch", "rerun", "audit", "--items", "all"),
		Entry(nil, "--name is", "batch", "rerun", "audit", "--name", "A"),
	)
})

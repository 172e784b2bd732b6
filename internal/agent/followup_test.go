//go:build linux

package agent_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/repository/gittest"
)

// endedRun is a run as the gateway serves it to a follow-up.
type endedRun struct {
	run                gatewayrpc.Earlier
	archive, recovered []byte
	err                error
}

func (e *endedRun) Earlier(context.Context) (gatewayrpc.Earlier, error) { return e.run, e.err }

func (e *endedRun) EarlierArchive(_ context.Context, request gatewayrpc.EarlierArchive, w io.Writer) error {
	content := e.archive
	if request.Recovered {
		content = e.recovered
	}
	_, err := w.Write(content)
	return err
}

func locate(packed []byte) *v1alpha1.StoredOutputs {
	return &v1alpha1.StoredOutputs{Bytes: int64(len(packed)), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed))}
}

func endedWith(spec v1alpha1.AgentRunSpec, finish gatewayrpc.Finish) *endedRun {
	status := v1alpha1.AgentRunStatus{Phase: finish.Phase, Commit: finish.Commit, Changes: finish.Changes, Outputs: locate(finish.Archive)}
	return &endedRun{run: gatewayrpc.Earlier{Spec: spec, Status: status}, archive: finish.Archive}
}

// completed runs r to its success.
func (r *run) completed() *endedRun { GinkgoHelper(); return endedWith(r.spec, r.start().succeeds()) }

// followUp returns a run whose script goes on after the turns that the model has had.
func (e *endedRun) followUp(turnsSoFar int, turns ...script.Turn) *run {
	r := newRun(tree{}, append(slices.Repeat([]script.Turn{done}, turnsSoFar), turns...)...)
	r.gateway.state.policies = policyOf(`{profile: coding, gating: {default: allow}, sandbox: {hidden: ["**/.env"]}}`)
	r.earlier, r.spec.ContinueFrom, r.spec.Prompt = e, &v1alpha1.ContinueFrom{Run: "before"}, fmt.Sprintf("Go on after %d.", turnsSoFar)
	r.spec.Workspace, r.spec.Deps = e.run.Spec.Workspace.DeepCopy(), e.run.Spec.Deps
	return r
}

// cloning gives a run a toolbox for git.
func (r *run) cloning(origin gittest.Origin) *run {
	r.dir, r.scratch = tree{"tree/": "", "base/": ""}.Create(), ""
	r.startToolbox()
	r.git, r.authorities, r.dir, r.scratch = r.toolbox, origin.Authority, r.dir+"/tree", ""
	r.startToolbox()
	return r
}

func packed(files []tar.Header, entries ...journal.Entry) []byte {
	for i := range entries {
		entries[i].Version = journal.Version
	}
	var content bytes.Buffer
	Expect(archive.Write(&content, func(w *tar.Writer) error {
		for _, header := range files {
			Expect(w.WriteHeader(&header)).To(Succeed())
		}
		return nil
	}, func() iter.Seq2[journal.Entry, error] { return journal.Of(entries...) })).To(Succeed())
	return content.Bytes()
}

var _ = Describe("A follow-up", func() {
	allowAll := policyOf(`{profile: coding, gating: {default: allow}}`)
	start := journal.Entry{Type: journal.Start, Text: "Begin."}
	withArchive := func(content []byte) *endedRun {
		return endedWith(v1alpha1.AgentRunSpec{}, gatewayrpc.Finish{Archive: content})
	}
	lastMessage := func(r *run) string {
		messages := r.requests()[0].Messages
		return messages[len(messages)-1].Text
	}

	It("takes over the conversation and the files along a chain, and counts only its own work", func() {
		first := newRun(tree{}, calls(bash("rm old*; echo zebra; echo 1 >made; chmod 755 made; ln -s made link; head -c 3000000 /dev/zero >big; echo s >.env")), done)
		first.gateway.state.policies, first.spec.Workspace = allowAll, &v1alpha1.Workspace{Files: map[string]string{"kept": "k"}}
		for i := range 30 {
			first.spec.Workspace.Files[fmt.Sprint("old", i)] = "x"
		}
		second := first.completed().followUp(2, calls(bash("cat .env; echo 2 >>made")), done)
		third := second.completed().followUp(4, calls(
			script.Call{Tool: "read_turn", Args: args{"ref": "1.1"}}, script.Call{Tool: "search_conversation_history", Args: args{"query": "go on after"}},
			bash("cat link; test -x made && ls; wc -c <big"),
		), done)
		third.spec.Limits.Turns = 2
		finish := third.start().succeeds()

		Expect(second.results()[1]).NotTo(HavePrefix("s\n"))
		var roles []string
		for _, m := range third.requests()[0].Messages {
			roles = append(roles, m.Role)
		}
		Expect(strings.Join(roles, " ")).To(Equal("user assistant tool assistant user assistant tool assistant user"))
		Expect(third.requests()[0].Messages[0].Text).To(Equal("Do the work."))
		Expect(lastMessage(third)).To(HavePrefix("Go on after 4."))
		Expect(third.results()[2:]).To(HaveExactElements(
			ContainSubstring("zebra"), Equal("[2] user: Go on after 2.\n[4] user: Go on after 4."), HavePrefix("1\n2\nbig\nkept\nlink\nmade\n3000000"),
		))
		Expect(finish.Usage).To(And(HaveField("Turns", int32(2)), HaveField("ToolCalls", int32(3))))
		Expect(third.intents()).To(HaveLen(3))
		files, _ := stored(finish)
		Expect(files).To(HaveKeyWithValue("made", "1\n2\n"))
	})

	DescribeTable("goes on from open calls and another model's reasoning", func(provider string, api v1alpha1.ModelAPI) {
		r := withArchive(packed(nil, start,
			journal.Entry{Type: journal.Turn, Turn: 1, Reasoning: []byte(`{"from":"x"}`), Calls: []journal.ToolCall{{ID: "1.1", Name: "run_command", Arguments: `{"comm`}}},
			journal.Entry{Type: journal.Intent, Call: "1.1"},
		)).followUp(1, done)
		r.spec.Model.Name, r.spec.Model.API = provider+":m", api
		r.start().succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("ended before this call had a result")))
		Expect(r.intents()).To(BeEmpty())
	},
		Entry(nil, "openai", v1alpha1.ModelAPI("chat")), Entry(nil, "openai", v1alpha1.ModelAPI("responses")), Entry(nil, "anthropic", v1alpha1.ModelAPI("messages")),
	)

	It("has the deps as the earlier run left them, unless it has its own", func() {
		earlier := withArchive(packed(nil, start, journal.Entry{Type: journal.Deps, Patch: []byte(`{"left":9007199254740993,"gone":null}`)}))
		earlier.run.Spec.Deps = &runtime.RawExtension{Raw: []byte(`{"left":3,"gone":1}`)}
		r := earlier.followUp(0, done)
		r.completed()
		Expect(string(r.entries(journal.Continue)[0].Patch)).To(Equal(`{"gone":null,"left":9007199254740993}`))
		r = earlier.followUp(0, done)
		r.spec.Deps = &runtime.RawExtension{Raw: []byte(`{"left":5}`)}
		r.completed()
		Expect(string(r.entries(journal.Continue)[0].Patch)).To(Equal("{}"))
	})

	It("has its tools and its policy see the deps that a run further back has changed", func() {
		first := withCustomTools(calls(custom("set", args{"value": "locked"})), done).completed()
		third := first.followUp(2, done).completed().followUp(3, calls(custom("show", args{}), write("notes/a")), done)
		third.gateway.state.policies = policyOf("\n" + customPolicy)
		third.completed()
		Expect(third.results()[1]).To(ContainSubstring(`"deps":{"id":9007199254740993,"last":"locked"}`))
		Expect(third.files()).NotTo(HaveKey("notes/a"))
	})

	It("goes on from a journal whose middle was cut, unless it would have to guess the deps", func() {
		entries := []journal.Entry{start}
		for turn := 1; turn <= 3000; turn++ {
			id := fmt.Sprint(turn, ".1")
			entries = append(entries,
				journal.Entry{Type: journal.Turn, Turn: turn, Calls: []journal.ToolCall{{ID: id, Name: "list_directory", Arguments: "{}"}}},
				journal.Entry{Type: journal.Result, Call: id, Text: fmt.Sprintf("%x", sha256.Sum256([]byte(id)))})
		}
		for i := range entries {
			entries[i].Version = journal.Version
		}
		cut := must(archive.Journal(20_000, journal.Of(entries...)))
		kept := 0
		Expect(archive.Visitor{Entry: func(e journal.Entry) error {
			if e.Type == journal.Turn {
				kept++
			}
			return nil
		}}.Walk(bytes.NewReader(cut))).To(Succeed())
		Expect(kept).To(BeNumerically("<", 3000))

		earlier := withArchive(cut)
		r := earlier.followUp(kept, done)
		r.completed()
		Expect(lastMessage(r)).To(ContainSubstring("were cut"))
		Expect(r.entries(journal.Turn)).To(ConsistOf(HaveField("Turn", 3001)))

		earlier.run.Spec.Deps = &runtime.RawExtension{Raw: []byte(`{"left":3}`)}
		Expect(earlier.followUp(kept, done).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonEarlierRunUnavailable).Message).To(ContainSubstring("set spec.deps"))
	})

	It("does not take the earlier run's changes for its own work", func() {
		r := withArchive(packed([]tar.Header{{Name: "workspace/made", Mode: 0o644}}, start)).followUp(0, calls(write("made")), done)
		r.gateway.state.policies, r.spec.Unattended = policyOf(usualPolicy), new(true)
		r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonUnanswered)
	})

	It("adds the recovered journal to a snapshot, and says that files may be missing", func() {
		earlier := withArchive(packed(nil, start))
		earlier.recovered = packed(nil, start, journal.Entry{Type: journal.Turn, Turn: 1, Text: "Later.", Time: time.Now()})
		earlier.run.Status.Outputs.Snapshot, earlier.run.Status.RecoveredJournal = &v1alpha1.Snapshot{}, locate(earlier.recovered)
		r := earlier.followUp(1, done)
		r.completed()
		Expect(r.requests()[0].Messages).To(HaveExactElements(HaveField("Text", "Begin."), HaveField("Text", "Later."), HaveField("Text", ContainSubstring("from a snapshot"))))
	})

	DescribeTable("fails before the model is called", func(reason, message string, earlier func() *endedRun) {
		r := earlier().followUp(0, done)
		Expect(r.start().ends(v1alpha1.RunFailed, reason).Message).To(ContainSubstring(message))
		Expect(r.requests()).To(BeEmpty())
	},
		Entry("if the earlier run is gone", v1alpha1.ReasonEarlierRunUnavailable, "it was deleted", func() *endedRun {
			return &endedRun{err: gatewayrpc.Errorf(gatewayrpc.StatusRefused, "it was deleted")}
		}),
		Entry("if the archive was changed", v1alpha1.ReasonEarlierRunUnavailable, "digest", func() *endedRun {
			earlier := withArchive(packed(nil, start))
			earlier.archive = packed(nil)
			return earlier
		}),
		Entry("for a name outside the workspace", v1alpha1.ReasonEarlierRunUnavailable, "not in the workspace", func() *endedRun {
			return withArchive(packed([]tar.Header{{Name: "workspace/../x"}}, start))
		}),
		Entry("for a file behind a link", v1alpha1.ReasonWorkspaceFailed, "symbolic link", func() *endedRun {
			return withArchive(packed([]tar.Header{{Name: "workspace/a", Typeflag: tar.TypeSymlink, Linkname: "."}, {Name: "workspace/a/x"}}, start))
		}),
		Entry("after a follow-up that never began", v1alpha1.ReasonEarlierRunUnavailable, "continue first instead", func() *endedRun {
			earlier := withArchive(packed(nil, start))
			earlier.run.Spec.ContinueFrom = &v1alpha1.ContinueFrom{Run: "first"}
			return earlier
		}),
	)

	Describe("with git", Ordered, ContinueOnFailure, func() {
		var origin gittest.Origin
		var first *endedRun
		read := func(r *run, name string) string { return string(must(os.ReadFile(r.dir + "/" + name))) }
		// pushed returns the first run with a pull request's status.
		pushed := func(state v1alpha1.PullRequestState, branch, commit string) *endedRun {
			earlier := *first
			earlier.run.Status.PullRequest = &v1alpha1.PullRequestStatus{State: state, Base: "main", Branch: branch, Commit: commit}
			return &earlier
		}
		patchOf := func(e *endedRun) string {
			var patch strings.Builder
			_ = archive.Patch(bytes.NewReader(e.archive), &patch) // A run that changed nothing has none.
			return patch.String()
		}
		// next is a follow-up that does nothing. Its spec has no pull request, so it does not publish.
		next := func(e *endedRun, turnsSoFar int) *run { return e.followUp(turnsSoFar, done).cloning(origin) }
		var published string

		BeforeAll(func() {
			origin = serveOpenly(tree{"a": "old\n", "b": "b\n", "gone": "x\n", ".gitignore": "*.log\n"})
			r := newRun(tree{}, calls(bash("echo new >a; rm gone; echo more >>notes; echo l >f.log; git add -f f.log; mkdir out; echo r >out/report")), done).cloning(origin)
			r.gateway.state.policies = allowAll
			r.spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: origin.URL}, Files: map[string]string{"notes": "given\n"}}
			first = r.completed()

			gittest.Git(origin.Dir, "checkout", "-b", "pull")
			origin.Commit(tree{"a": "new\n", "notes": "given\nmore\n"})
			published = gittest.Git(origin.Dir, "rev-parse", "HEAD")
			origin.Commit(tree{"person": "p\n"})
			gittest.Git(origin.Dir, "checkout", "main")
			origin.Commit(tree{"later": "l\n"})
		})

		It("starts at the earlier commit with its patch, if that was never pushed", func() {
			r := next(pushed(v1alpha1.PullRequestPushing, "pull", strings.Repeat("1", 40)), 2)
			second := r.completed()
			Expect(second.run.Status.Commit).To(Equal(first.run.Status.Commit))
			Expect(patchOf(second)).To(And(Equal(patchOf(first)), ContainSubstring("f.log")))
			Expect(read(r, "out/report")).To(Equal("r\n"))
			Expect(r.dir + "/person").NotTo(BeAnExistingFile())
			Expect(gittest.Git(r.dir, "branch", "--show-current")).To(Equal("main"))
			Expect(r.entries(journal.Continue)[0].Continued).To(BeNil())
		})

		It("starts at the branch's tip, and keeps people's commits after a run that did not publish", func() {
			r := pushed(v1alpha1.PullRequestPushing, "pull", published).followUp(2, calls(bash("echo mine >a; echo mine >b")), done).cloning(origin)
			second := r.completed()
			Expect(lastMessage(r)).To(ContainSubstring("People have changed that branch"))
			Expect(patchOf(second)).NotTo(ContainSubstring("person"))

			gittest.Git(origin.Dir, "checkout", "pull")
			origin.Commit(tree{"a": "theirs\n"})
			gittest.Git(origin.Dir, "checkout", "main")
			r = next(second, 4)
			r.completed()
			Expect([]string{read(r, "a"), read(r, "b"), read(r, "person"), read(r, "notes"), read(r, "out/report")}).To(
				HaveExactElements("theirs\n", "mine\n", "p\n", "given\nmore\n", "r\n"))
			Expect(lastMessage(r)).To(ContainSubstring(`were not applied: "a"`))
			Expect(r.entries(journal.Continue)[0].Continued).To(HaveField("Branch", "pull"))
		})

		It("fails before the model is called if the branch is gone", func() {
			r := next(pushed(v1alpha1.PullRequestOpened, "merged", published), 2)
			Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonPullRequestClosed).Message).To(ContainSubstring("Restore the branch"))
			Expect(r.requests()).To(BeEmpty())
		})

		It("does the last step again in a new pod, and loses nothing", func() {
			r := next(first, 2)
			r.spec.Persistence = &v1alpha1.Persistence{}
			r.completed()
			lines := bytes.SplitAfter(must(os.ReadFile(r.journalFile)), []byte("\n"))
			filled := slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, []byte(`"type":"workspace"`)) })
			Expect(r.journal.Close()).To(Succeed())
			Expect(os.WriteFile(r.journalFile, bytes.Join(lines[:filled], nil), 0o600)).To(Succeed())
			r.gateway = newGateway()
			r.gateway.state.policies = allowAll
			Expect(patchOf(r.completed())).To(Equal(patchOf(first)))
			Expect(r.entries(journal.Continue)).To(HaveLen(1))
		})
	})

	It("adds a commit to the same pull request, on top of people's", func() {
		f := newForge(tree{"a": "old\n"})
		first := f.run("echo new > a")
		finish := first.start().succeeds()
		earlier := endedWith(first.spec, finish)
		earlier.run.Status.PullRequest = finish.PullRequest
		f.git("checkout", runBranch)
		f.Commit(tree{"person": "p\n"})
		theirs := f.git("rev-parse", "HEAD")
		f.git("checkout", "main")

		r := earlier.followUp(2, calls(bash("echo more >> a")), done).cloning(f.Origin)
		r.gateway.state.policies, r.spec.Outputs = policyOf(allowsToPublish), first.spec.Outputs
		r.secrets.Store("forge/token", forgeToken)
		Expect(r.start().publishes(v1alpha1.PullRequestUpdated).Number).To(Equal(finish.PullRequest.Number))
		Expect(f.git("rev-parse", runBranch+"^")).To(Equal(theirs))
		Expect(f.git("show", runBranch+":a")).To(Equal("new\nmore"))
	})

	It("continues an archive of release 0.1.0", func() {
		origin := serveOpenly(tree{"a": "old\n"})
		earlier := withArchive(must(os.ReadFile("../../test/compat/testdata/0.1.0/archive.tar.gz")))
		earlier.run.Spec.Workspace = &v1alpha1.Workspace{Git: &v1alpha1.GitSource{URL: origin.URL}}
		r := earlier.followUp(2, done).cloning(origin)
		r.completed()
		Expect(r.files()).To(And(HaveKeyWithValue("a", "new\n"), HaveKeyWithValue("out/deep/é.md", "é\n")))
		Expect(r.requests()[0].Messages[0].Text).To(Equal("Do the work."))
	})
})

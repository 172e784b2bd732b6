package model_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// The windows that hack/model/server.sh leaves the servers with. The model's own is 8192.
const (
	llamaCppWindow = 4608
	ollamaWindow   = 4096
)

// maxTries bounds the runs that a spec makes to see the model do what the spec is about.
const maxTries = 5

// cities fill the file that is to be copied, so that the model cannot guess it.
var cities = []string{"Nairobi", "Quito", "Hanoi", "Tallinn", "Accra", "Lima", "Dhaka", "Riga", "Muscat", "Suva"}

var _ = DescribeTableSubtree("A real server", Ordered, ContinueOnFailure, func(server string, window int64) {
	var baseURL string
	BeforeAll(func() { baseURL = serve(server) })

	DescribeTable("takes the job through the gate", func(api v1alpha1.ModelAPI) {
		done, made, sawWrite := 0, 0, false
		// An approved write must be seen, or little has been tested.
		for ; made < *runs || !sawWrite && made < maxTries; made++ {
			run, city := newJob(server, baseURL), cities[made%len(cities)]
			run.Spec.Model.API, run.Spec.Workspace.Files["city.txt"] = api, city+"\n"
			o := finish(run)
			expectCleanEnd(o)
			expectWindow(o, window)
			expectUsage(o)
			expectVerdicts(o)
			expectApprovedWrites(o)
			sawWrite = sawWrite || len(o.approved) > 0
			if o.Phase == v1alpha1.RunSucceeded && strings.TrimSpace(o.files["answer.txt"]) == city {
				done++
			}
		}
		AddReportEntry(jobsDone, fmt.Sprintf("%-8s %-9s %d of %d", server, api, done, made), ReportEntryVisibilityNever)
		Expect(sawWrite).To(BeTrue(), "the model asked for no write in %d runs", made)
	},
		Entry("over chat", v1alpha1.ModelAPIChat),
		Entry("over responses", v1alpha1.ModelAPIResponses),
		Entry("over messages", v1alpha1.ModelAPIMessages),
	)

	// Each digit is a token, so these texts have far more tokens than their size suggests.
	digits := func(tokens int64) string { return strings.Repeat("123456789\n", int(tokens/10)) }

	DescribeTable("is not left to cut a prompt that is too long", func(api v1alpha1.ModelAPI) {
		run := newJob(server, baseURL)
		run.Spec.Model.API = api
		run.Spec.Prompt += "\n" + digits(window+500)
		o := finish(run)
		Expect(o.State).To(HaveField("Reason", v1alpha1.ReasonContextOverflow))
		Expect(o.Message).To(ContainSubstring(fmt.Sprint(window)))
		Expect(o.entries(journal.Turn)).To(BeEmpty())
	},
		Entry("over chat", v1alpha1.ModelAPIChat),
		Entry("over responses", v1alpha1.ModelAPIResponses),
		Entry("over messages", v1alpha1.ModelAPIMessages),
	)

	It("is sent a compacted conversation once it outgrows the window", func() {
		run := newJob(server, baseURL)
		run.Spec.Workspace.Files["city.txt"] = strings.ReplaceAll(digits(window+500), "\n", " ")
		run.Spec.Limits.Turns, run.Spec.Model.MaxOutputTokens = 2, 64
		var o outcome
		for try := 1; !slices.ContainsFunc(o.entries(journal.Result), func(e journal.Entry) bool { return e.Call == "1.1" && len(e.Text) > int(window) }); try++ {
			Expect(try).To(BeNumerically("<=", maxTries), "the model never began by reading the long file")
			o = finish(run)
		}
		Expect(o.entries(journal.Compaction, journal.Turn)).To(ContainElement(HaveField("Type", journal.Compaction)))
		turns := o.entries(journal.Turn)
		Expect(turns).To(HaveLen(2), "the run did not go on: %+v", o.State)
		Expect(turns[1].Usage.InputTokens).To(And(BeNumerically(">", turns[0].Usage.InputTokens), BeNumerically("<", window)))
	})

	AfterEach(func() {
		log, err := os.ReadFile(root + ".cluster/logs/" + server + ".log")
		Expect(err).NotTo(HaveOccurred())
		Expect(string(log)).NotTo(MatchRegexp(`truncating input|truncated = 1|context limit hit`), "the server cut a conversation")
	})
},
	Entry("llama.cpp", Label("llamacpp"), "llamacpp", int64(llamaCppWindow)),
	Entry("Ollama", Label("ollama"), "ollama", int64(ollamaWindow)),
)

// expectCleanEnd allows the ends that are the model's own fault, and no request that the server refused.
func expectCleanEnd(o outcome) {
	GinkgoHelper()
	Expect(o.Reason).To(BeElementOf(v1alpha1.ReasonCompleted, v1alpha1.ReasonTurnLimit, v1alpha1.ReasonRepeatedFailure,
		v1alpha1.ReasonAnswerInvalid, v1alpha1.ReasonAnswerTruncated, v1alpha1.ReasonNotDone, v1alpha1.ReasonUnanswered), o.Message)
	Expect(o.journal[len(o.journal)-1]).To(And(HaveField("Type", journal.End), HaveField("Reason", o.Reason)))
	Expect(o.usage.ModelErrors).To(Equal(v1alpha1.ModelErrors{GarbledCall: o.usage.ModelErrors.GarbledCall}))
}

func expectWindow(o outcome, window int64) {
	GinkgoHelper()
	Expect(o.entries(journal.Window)).To(HaveExactElements(And(HaveField("Window", window), HaveField("Text", HavePrefix("The server")))))
}

func expectUsage(o outcome) {
	GinkgoHelper()
	var input, output int64
	turns := o.entries(journal.Turn)
	Expect(turns).NotTo(BeEmpty())
	for i, turn := range turns {
		Expect(turn.Usage.OutputTokens).To(BeNumerically(">", 0))
		Expect(turn.Usage.InputTokens).To(BeNumerically(">", turn.Usage.CachedInputTokens))
		if i > 0 { // A server that counted only what it had not cached, or that dropped messages, would fail this.
			Expect(turn.Usage.InputTokens).To(BeNumerically(">", turns[i-1].Usage.InputTokens))
		}
		input, output = input+turn.Usage.InputTokens, output+turn.Usage.OutputTokens
	}
	Expect(o.usage).To(And(HaveField("Turns", int32(len(turns))), HaveField("InputTokens", input), HaveField("OutputTokens", output)))
}

// expectVerdicts checks each call's verdict. A call that was cut or has invalid arguments gets no verdict, and must not run.
func expectVerdicts(o outcome) {
	GinkgoHelper()
	for _, turn := range o.entries(journal.Turn) {
		for _, call := range turn.Calls {
			var steps []string
			entries := o.entriesOf(call.ID)
			for _, e := range entries {
				steps = append(steps, strings.TrimSpace(fmt.Sprint(e.Type, " ", e.Action, e.Phase)))
			}
			switch story := strings.Join(steps, ", "); {
			case story == "result":
				Expect(entries[0].Text).To(MatchRegexp("^Error: (invalid arguments|The arguments are not|This call was cut off)"))
			case story == "verdict block, result":
				Expect(entries[1].IsError).To(BeTrue())
			case call.Name == tool.ReadFile:
				Expect(story).To(Equal("verdict allow, intent, result"))
			default:
				Expect(story).To(Equal("verdict approve, approval Pending, approval Approved, intent, result"), call.Name)
			}
		}
	}
}

// expectApprovedWrites finds in the outputs what was approved last for each path, and no other new file.
func expectApprovedWrites(o outcome) {
	GinkgoHelper()
	want := map[string]string{"city.txt": o.files["city.txt"]}
	for _, request := range o.approved {
		var args struct{ Content string }
		Expect(json.Unmarshal(request.Arguments.Raw, &args)).To(Succeed())
		if entries := o.entriesOf(request.CallID); !entries[len(entries)-1].IsError { // it may have named a directory
			want[request.ResolvedPath] = args.Content
		}
	}
	Expect(o.files).To(Equal(want))
}

const jobsDone = "jobs done"

var _ = ReportAfterSuite(jobsDone, func(report Report) {
	fmt.Println("\nRuns in which the model did the job:")
	for _, spec := range report.SpecReports {
		for _, entry := range spec.ReportEntries {
			fmt.Println(" ", entry.StringRepresentation())
		}
	}
})

package policies

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/client/decode"
	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

func TestPolicies(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Policies")
}

const head = "apiVersion: gatehouse.dev/v1alpha1\nkind: ToolPolicy\nmetadata:\n  name: p\n"

func storedWith(spec string) *object {
	GinkgoHelper()
	raw, err := decode.Object([]byte(head+"spec: "+spec), decode.ForFiles)
	Expect(err).NotTo(HaveOccurred())
	return parse(raw)
}

var _ = Describe("The YAML for Git", func() {
	It("lacks what the cluster added, and keeps unknown keys", func() {
		Expect(gitYAML([]byte(`{"apiVersion": "gatehouse.dev/v1alpha1", "kind": "ToolPolicy", "status": {},
			"metadata": {"name": "p", "uid": "u", "generation": 2, "resourceVersion": "7", "managedFields": [{}], "labels": {"team": "a"},
				"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}},
			"spec": {"gating": {"rules": [{"action": "allow", "insde": ["a"], "name": "n", "tools": ["x", "z"]}]}}}`))).To(Equal(head + `  labels:
    team: a
spec:
  gating:
    rules:
      - name: "n"
        tools: [x, z]
        insde: [a]
        action: allow
`))
	})

	DescribeTable("means the same when it is read again", func(value any) {
		raw, err := json.Marshal(map[string]any{"spec": map[string]any{"one": value, "list": []any{value}, fmt.Sprint(value): 1}})
		Expect(err).NotTo(HaveOccurred())
		written, err := gitYAML(raw)
		Expect(text.Escape(written), err).To(Equal(written))
		Expect(decode.Object([]byte(written), decode.ForFiles)).To(MatchJSON(raw))
	},
		EntryDescription("%#v"),
		Entry(nil, "yes"), Entry(nil, "Off"), Entry(nil, "null"), Entry(nil, "010"), Entry(nil, "1:20"), Entry(nil, "2027-01-01"), Entry(nil, ""),
		Entry(nil, "**/.env"), Entry(nil, "!a"), Entry(nil, "<<"), Entry(nil, "a: b # c"), Entry(nil, "a, [b]?"), Entry(nil, "a "), Entry(nil, "a\n---\n b\n"),
		Entry(nil, "a\u202e\u200d\u2028\x1b\U000e0041😀\u00a0é"), Entry(nil, int64(9007199254740993)), Entry(nil, 1.5), Entry(nil, true), Entry(nil, nil),
	)
})

var _ = Describe("A stored policy", func() {
	It("shows its mistakes, and no rules, if it has a key that the API's types would drop", func() {
		o := storedWith("{gating: {rules: [{tools: [write_file], insde: [out], action: allow}]}}")
		var html strings.Builder
		Expect(policyPage(&page{object: o, Invalid: o.problems()}).Render(context.Background(), &html)).To(Succeed())
		Expect(html.String()).To(And(ContainSubstring("insde: unknown key"), Not(ContainSubstring("write_file"))))
		Expect(o.load()).Error().To(MatchError(ContainSubstring("ToolPolicy/p is not valid")))
	})

	DescribeTable("is replayed on the runs that it would govern", func(spec, policyRef string) {
		Expect(governed(storedWith(spec))).To(Equal(policyRef))
	},
		Entry("in force", "{}", "p"),
		Entry("as a candidate for another", "{enforcement: Audit, candidateFor: {name: q}}", "q"),
		Entry("as a candidate for all", "{enforcement: Audit}", ""),
	)
})

var _ = Describe("An edited copy", func() {
	DescribeTable("is not tried if it has a mistake, whose line and fix are named", func(yaml string, line int, fix string) {
		d := readDraft(yaml, storedWith("{}"))
		Expect(d.object).To(BeNil())
		Expect(d.Problems).To(HaveExactElements(And(HaveField("Line", line), HaveField("Message", ContainSubstring(fix)))))
	},
		EntryDescription("%[3]s"),
		Entry(nil, head+"spec:\n\tprofile: full\n", 6, "indent with spaces"),
		Entry(nil, head+"spec:\n  profil: full\n", 6, `spec.profil: unknown key; did you mean "profile"?`),
		Entry(nil, head+"spec:\n  profile: full\n  profile: secure\n", 7, "duplicate key"),
		Entry(nil, head+"spec:\n  gating:\n    rules:\n      - tools: [read_file]\n", 8, "give allow, approve or block"),
		Entry(nil, head+"spec:\n  profile: fu\u200bll\n", 6, "invisible character"),
		Entry(nil, head+"---\n"+head, 6, "one document too many"),
		Entry(nil, strings.Replace(head, "name", "namespace", 1), 3, "give the policy a name"),
		Entry(nil, strings.Replace(head, "ToolPolicy", "ClusterToolPolicy", 1), 0, "exactly one ToolPolicy"),
		Entry(nil, "", 0, "exactly one ToolPolicy"),
		Entry(nil, head+strings.Repeat("#", maxDraft), 0, "larger than 512 KiB"),
		Entry(nil, head+"a: &a "+strings.Repeat("x", 1000)+"\nb: &b ["+strings.Repeat("*a,", 100)+"]\nc: ["+strings.Repeat("*b,", 100)+"]\n", 7, "aliases add more than 512 KiB"),
	)

	const failing = "{tests: [{tool: read_file, args: {path: a}, expect: block}]}"

	It("can be tried with a new failing test, and says that the cluster would refuse it", func() {
		d := readDraft(head+"spec: "+failing, storedWith("{}"))
		Expect(d).To(And(HaveField("Failed", 1), HaveField("Refused", true)))
		Expect(d.object).NotTo(BeNil())
	})

	It("is held to a failing test that the stored policy has too", func() {
		d := readDraft(head+"spec: "+failing, storedWith(failing))
		Expect(d.Refused).To(BeFalse())
		Expect(d.object.compiled.Warnings).To(ContainElement(ContainSubstring("its call is held to block")))
	})

	It("says when applying it takes the annotation that widens", func() {
		Expect(readDraft(head, storedWith("{sandbox: {hidden: [a]}}")).Warnings).To(ConsistOf(MatchRegexp("drops spec.sandbox.hidden.*gatehouse.dev/widen")))
	})
})

var _ = Describe("A typed call", func() {
	DescribeTable("has the arguments", func(typed typedCall, want tool.Args) {
		Expect(typed.parse()).To(HaveField("Args", want))
	},
		Entry("of a command, which stays text", typedCall{Chosen: "run_command", Plain: "true", Args: "escalate: true"}, tool.Args{"command": "true", "escalate": true}),
		Entry("of a path, with its spaces", typedCall{Chosen: "read_file", Plain: "a b \n", Args: `{"limit": 3}`}, tool.Args{"path": "a b ", "limit": int64(3)}),
		Entry("of a publication", typedCall{Chosen: tool.Publish, Plain: "a\n\nb\n"}, tool.Args{"paths": []any{"a", "b"}}),
		Entry("of a tool whose path has a default", typedCall{Chosen: "list_directory"}, tool.Args{}),
		Entry("of the tool that is named", typedCall{Chosen: "run_command", Other: "wiki__get", Args: "id: 1"}, tool.Args{"id": int64(1)}),
	)

	DescribeTable("is refused", func(typed typedCall, why string) {
		_, err := typed.parse()
		Expect(err).To(MatchError(ContainSubstring(why)))
	},
		EntryDescription("%[2]s"),
		Entry(nil, typedCall{Chosen: "run_command"}, "type the command"),
		Entry(nil, typedCall{Chosen: "run_command", Plain: "ls", Args: "command: pwd"}, "given twice"),
		Entry(nil, typedCall{Chosen: "lookup", Plain: "ls"}, "takes no plain command or path"),
		Entry(nil, typedCall{Chosen: "lookup", Args: "a: 1\na: 2"}, "other arguments: line 2: duplicate key"),
		Entry(nil, typedCall{Chosen: "lookup", Deps: "[1]"}, "deps: must hold exactly one JSON or YAML object"),
		Entry(nil, typedCall{Chosen: "run_command", Plain: strings.Repeat("a", maxCall)}, "larger than 64 KiB"),
	)
})

var _ = Describe("A limit", func() {
	as := func(person string) *web.Request {
		r := &web.Request{Request: httptest.NewRequest("GET", "/", nil), Session: &session.Session{}}
		r.Session.User.Username = person
		return r
	}
	quick := func(context.Context) (int, error) { return 1, nil }

	It("answers when work overruns, and counts that work until it ends", func() {
		l, end := newReplayLimit(), make(chan struct{})
		l.timeout = time.Millisecond
		stuck := func(context.Context) (int, error) {
			<-end
			return 0, nil
		}
		Expect(limited(as("ann"), l, stuck)).Error().To(MatchError(ContainSubstring("took more than 1ms")))
		Expect(limited(as("ann"), l, quick)).Error().To(And(Satisfy(isBusy), MatchError(ContainSubstring("your last replay"))))
		Expect(limited(as("bob"), l, stuck)).Error().To(MatchError(ContainSubstring("took more than")))
		Expect(limited(as("cy"), l, quick)).Error().To(And(Satisfy(isBusy), MatchError(ContainSubstring("2 replays at a time"))))
		close(end)
		l.timeout = time.Minute
		Eventually(func() (int, error) { return limited(as("ann"), l, quick) }).Should(Equal(1))
	})

	It("turns a panic into an error, and frees its place", func() {
		l := newReplayLimit()
		Expect(limited(as("ann"), l, func(context.Context) (int, error) { panic("broken") })).Error().To(MatchError(ContainSubstring("broken")))
		Expect(limited(as("ann"), l, quick)).To(Equal(1))
	})
})

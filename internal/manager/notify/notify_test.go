package notify_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

func TestNotify(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Notify")
}

const key, token = "a key of twenty-four bytes or more", "secret_token"

type delivery struct {
	header http.Header
	body   string
}

// resolvesTo is a resolver that gives every name one address, or none if it is empty.
type resolvesTo string

func (r resolvesTo) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	if r == "" {
		return nil, &net.DNSError{IsNotFound: true}
	}
	return []netip.Addr{netip.MustParseAddr(string(r))}, nil
}

var _ = Describe("A webhook", func() {
	var (
		hook      notify.Webhook
		approval  *v1alpha1.Approval
		server    *httptest.Server
		answer    http.HandlerFunc
		delivered chan delivery
	)
	set := func(name, value string) {
		Expect(os.WriteFile(filepath.Join(hook.Dir, name), []byte(value+"\n"), 0o600)).To(Succeed())
	}
	send := func() error { return hook.Send(context.Background(), notify.NewMessage(approval, false)) }
	failDiscreetly := func(message string) OmegaMatcher {
		return MatchError(And(ContainSubstring(message), Not(ContainSubstring(token)), Not(ContainSubstring("127.0.0.1"))))
	}

	BeforeEach(func() {
		answer, delivered = func(http.ResponseWriter, *http.Request) {}, make(chan delivery, 10)
		server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			delivered <- delivery{r.Header, string(body)}
			answer(w, r)
		}))
		DeferCleanup(server.Close)
		hook = notify.Webhook{Dir: GinkgoT().TempDir(), Format: notify.JSON}
		set("url", server.URL+"/"+token)
		set("signingKey", "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))

		created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		approval = &v1alpha1.Approval{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "notes-1", UID: "u", CreationTimestamp: metav1.NewTime(created)}}
		approval.Spec.Request = v1alpha1.ApprovalRequest{
			Run: "notes", Tool: "write_file", Summary: "a\x1b.txt", Reason: "a rule", Preview: "private",
			Approvers: &v1alpha1.Approvers{Groups: []string{"sre"}}, ExpiresAt: metav1.NewTime(created.Add(time.Hour)),
		}
		approval.Spec.Request.Arguments.Raw = []byte(`{"content":"private"}`)
	})

	DescribeTable("says how to answer a model's question, and not how to approve it", func(format notify.Format, says string) {
		hook.Format, approval.Spec.Request.Question = format, &v1alpha1.Question{Text: "private"}
		Expect(send()).To(Succeed())
		Expect((<-delivered).body).To(And(ContainSubstring(says), ContainSubstring("gatehouse answer -n team notes-1"),
			Not(ContainSubstring("gatehouse approve")), Not(ContainSubstring("private"))))
	}, Entry(nil, notify.JSON, `"question":true`), Entry(nil, notify.Slack, "has a question"))

	DescribeTable("uses plain HTTP only for a host that is not public", func(format notify.Format, unnamed bool, address string, sent bool) {
		toServer := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		}}
		hook.Format, hook.Transport, hook.Resolver = format, toServer, resolvesTo(address)
		if unnamed {
			hook = notify.Unnamed(hook).Webhook
		}
		set("url", "http://hooks.example/"+token)
		if sent {
			Expect(send()).To(Succeed())
			Expect(delivered).To(HaveLen(1))
			return
		}
		Expect(send()).To(failDiscreetly("plain HTTP"))
		Expect(delivered).To(BeEmpty())
	},
		Entry(nil, notify.Slack, false, "93.184.216.34", false),
		Entry(nil, notify.Slack, true, "93.184.216.34", false),
		Entry(nil, notify.JSON, false, "93.184.216.34", false),
		Entry(nil, notify.Slack, false, "10.0.0.1", true),
		Entry("not for a name that only a proxy might resolve", notify.Slack, false, "", false),
		Entry("but for any with the signed JSON of release 0.1.0", notify.JSON, true, "93.184.216.34", true),
	)

	It("sends signed JSON, without the arguments or the preview", func() {
		Expect(send()).To(Succeed())
		got := <-delivered
		Expect(got.body).To(MatchJSON(`{
			"type": "approval.pending", "version": 1, "id": "approval_u", "timestamp": "2030-01-01T00:00:00Z",
			"data": {
				"namespace": "team", "approval": "notes-1", "run": "notes", "tool": "write_file", "summary": "a\\u001b.txt",
				"reason": "a rule", "approvers": {"groups": ["sre"]}, "expiresAt": "2030-01-01T01:00:00Z",
				"commands": {
					"show": "kubectl -n team get approval notes-1 -o yaml",
					"approve": "kubectl -n team patch approval notes-1 --type merge -p '{\"spec\":{\"decision\":\"approve\"}}'",
					"reject": "kubectl -n team patch approval notes-1 --type merge -p '{\"spec\":{\"decision\":\"reject\"}}'",
					"pluginApprove": "kubectl gatehouse approve -n team notes-1",
					"pluginReject": "kubectl gatehouse reject -n team notes-1"}}}`))
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("approval_u." + got.header.Get("webhook-timestamp") + "." + got.body))
		Expect(got.header.Get("webhook-id")).To(Equal("approval_u"))
		Expect(got.header.Get("webhook-signature")).To(Equal("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))))
	})

	Describe("with each event", func() {
		const hostile = "<!channel> private\u202e"
		objectWith := func(event notify.Event) metav1.Object {
			ended := &metav1.Time{Time: approval.CreationTimestamp.Add(time.Minute)}
			failure := []metav1.Condition{{Type: v1alpha1.ConditionSucceeded, Reason: "NotDone", Message: hostile}}
			named := metav1.ObjectMeta{Namespace: "team", Name: "notes", UID: "u"}
			request := &approval.Spec.Request
			request.Rules = []v1alpha1.AskingRule{{Policy: "ToolPolicy/p", Rule: "docs", Message: "Ask <b>."}}
			request.Context = v1alpha1.ApprovalContext{Requester: "bob", Task: hostile, Repository: hostile, Item: hostile, ModelSaid: hostile}
			switch event {
			case notify.RunFailed:
				return &v1alpha1.AgentRun{ObjectMeta: named, Status: v1alpha1.AgentRunStatus{Phase: v1alpha1.RunFailed, CompletionTime: ended, Conditions: failure}}
			case notify.RunPublished:
				return &v1alpha1.AgentRun{ObjectMeta: named, Status: v1alpha1.AgentRunStatus{
					Phase: v1alpha1.RunSucceeded, CompletionTime: ended,
					PullRequest: &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "https://git.example.com/pulls/7"},
				}}
			case notify.BatchFailed:
				return &v1alpha1.AgentBatch{ObjectMeta: named, Status: v1alpha1.AgentBatchStatus{
					Phase: v1alpha1.RunFailed, CompletionTime: ended, Conditions: failure, Total: 4, Succeeded: 1, Failed: 2,
				}}
			case notify.ApprovalExpired:
				approval.Status.Phase = v1alpha1.ApprovalExpired
			case notify.ApprovalDecided:
				approval.Spec.Decision, approval.Spec.DecidedBy, approval.Spec.Comment = v1alpha1.DecisionApprove, "<@alice>", hostile
				approval.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDecided, Status: metav1.ConditionTrue, LastTransitionTime: *ended}}
			}
			return approval
		}

		DescribeTable("links to the console", func(event notify.Event, page string) {
			object := objectWith(event)
			object.SetName("a|b>&<!here")
			message, want := notify.NewMessage(object, false), "https://console.example.com"+page+"/team/a%7Cb%3E&%3C%21here"
			sent := func(err error) (body struct {
				Link   string
				Blocks []struct{ Text struct{ Text string } }
			}) {
				Expect(err).To(Succeed())
				Expect(json.Unmarshal([]byte((<-delivered).body), &body)).To(Succeed())
				return body
			}
			Expect(sent(hook.Send(context.Background(), message)).Link).To(BeEmpty())
			hook.Console = "https://console.example.com"
			Expect(sent(hook.Send(context.Background(), message)).Link).To(Equal(want))

			hook.Format = notify.Slack
			link := HaveField("Text.Text", "<"+strings.ReplaceAll(want, "&", "&amp;")+"|Open in the console>")
			Expect(sent(hook.Send(context.Background(), message)).Blocks[1]).To(link)
			digest := sent(hook.SendDigest(context.Background(), slices.Repeat([]notify.Message{message}, notify.MaxDigest))).Blocks
			Expect(digest[2*notify.MaxDigest]).To(link)
			Expect(len(digest)).To(BeNumerically("<", 50))
		},
			Entry(nil, notify.ApprovalPending, "/approvals"),
			Entry(nil, notify.ApprovalDecided, "/approvals"),
			Entry(nil, notify.ApprovalExpired, "/approvals"),
			Entry(nil, notify.RunFailed, "/runs"),
			Entry(nil, notify.RunPublished, "/runs"),
			Entry(nil, notify.BatchFailed, "/batches"),
		)

		DescribeTable("sends free text only with details, and always as text", func(event notify.Event, inJSON, inSlack string) {
			object := objectWith(event)
			for format, want := range map[notify.Format]string{notify.JSON: inJSON, notify.Slack: inSlack} {
				hook.Format = format
				Expect(hook.Send(context.Background(), notify.NewMessage(object, false))).To(Succeed())
				body := (<-delivered).body
				Expect(body).To(And(ContainSubstring(want), Not(ContainSubstring("private"))))
				Expect(strings.Contains(body, "gatehouse approve")).To(Equal(event == notify.ApprovalPending), "only a question says how to answer")
			}

			hook.Format = notify.Slack
			detailed := notify.NewMessage(object, true)
			Expect(hook.Send(context.Background(), detailed)).To(Succeed())
			Expect((<-delivered).body).To(And(ContainSubstring(`\u0026lt;!channel\u0026gt; private\\u202e`), Not(ContainSubstring(`\u003c`))))
			Expect(hook.SendDigest(context.Background(), []notify.Message{detailed, detailed})).To(Succeed())
			Expect((<-delivered).body).To(And(MatchRegexp(`"text":"2 \w+`), ContainSubstring("team/notes"), Not(ContainSubstring(`\u003c`))))
		},
			Entry(nil, notify.ApprovalPending, `"rule":"docs"`, "Requested by: bob"),
			Entry(nil, notify.ApprovalDecided, `"id":"approval_decided_u","timestamp":"2030-01-01T00:01:00Z"`, "was approved by"),
			Entry(nil, notify.ApprovalExpired, `"phase":"Expired"`, "expired with no decision"),
			Entry(nil, notify.RunFailed, `"reason":"NotDone"`, "Run team/notes failed: NotDone"),
			Entry(nil, notify.BatchFailed, `"items":{"total":4,"succeeded":1,"failed":2}`, "2 failed, 1 succeeded, 4 in all"),
		)
	})

	DescribeTable("tells of a finished run's pull request", func(phase v1alpha1.RunPhase, state v1alpha1.PullRequestState, event notify.Event) {
		run := &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{Phase: phase, CompletionTime: new(metav1.Now())}}
		happened, _ := notify.EventOf(run)
		Expect(happened).NotTo(Equal(notify.RunPublished))
		run.Status.PullRequest = &v1alpha1.PullRequestStatus{State: state, URL: "https://git.example.com/pulls/7", Message: "private"}
		Expect(notify.NewMessage(run, false).Type).To(Equal(event))
		for _, hook.Format = range []notify.Format{notify.JSON, notify.Slack} {
			Expect(hook.Send(context.Background(), notify.NewMessage(run, false))).To(Succeed())
			Expect((<-delivered).body).To(And(ContainSubstring("https://git.example.com/pulls/7"), Not(ContainSubstring("private"))))
		}
	},
		Entry(nil, v1alpha1.RunSucceeded, v1alpha1.PullRequestOpened, notify.RunPublished),
		Entry(nil, v1alpha1.RunFailed, v1alpha1.PullRequestNotPublished, notify.RunFailed),
	)

	It("lists many Approvals in one message for Slack, with a model's text as text", func() {
		hook.Format, approval.Spec.Request.Summary = notify.Slack, "<!channel> "+strings.Repeat("x", 3000)
		Expect(hook.SendDigest(context.Background(), slices.Repeat([]notify.Message{notify.NewMessage(approval, false)}, notify.MaxDigest))).To(Succeed())
		var message struct {
			Blocks []struct{ Text struct{ Type, Text string } }
		}
		Expect(json.Unmarshal([]byte((<-delivered).body), &message)).To(Succeed())
		Expect(message.Blocks).To(HaveLen(notify.MaxDigest + 2))
		Expect(message.Blocks[1 : notify.MaxDigest+1]).To(HaveEach(And(HaveField("Text.Type", "plain_text"),
			HaveField("Text.Text", And(ContainSubstring(approval.Namespace+"/"+approval.Name), ContainSubstring("&lt;!channel&gt;"), HaveSuffix("more bytes]"))))))
	})

	DescribeTable("gives Slack a model's text as text, within its limits", func(summary, want string) {
		hook.Format, approval.Spec.Request.Summary = notify.Slack, summary
		Expect(os.Remove(filepath.Join(hook.Dir, "signingKey"))).To(Succeed())
		Expect(send()).To(Succeed())
		body := (<-delivered).body
		Expect(body).To(And(ContainSubstring("group sre"), ContainSubstring("gatehouse reject -n team notes-1"), Not(ContainSubstring("private"))))
		var message struct {
			Blocks []struct{ Text struct{ Type, Text string } }
		}
		Expect(json.Unmarshal([]byte(body), &message)).To(Succeed())
		Expect(strings.Count(body, "write_file")).To(Equal(1))
		Expect(message.Blocks).To(ContainElement(HaveField("Text", And(HaveField("Type", "plain_text"), HaveField("Text", ContainSubstring(want))))))
		for _, block := range message.Blocks {
			Expect(len(block.Text.Text)).To(BeNumerically("<=", 3000))
			Expect(block.Text.Text).NotTo(ContainSubstring("<"))
		}
	},
		Entry("a mention and a link", "<!channel> & <https://example.com|here>", "&lt;!channel&gt; &amp; &lt;https://example.com|here&gt;"),
		Entry("markup and a line of its own", "``` *a*\nApprovers: \u202e", "``` *a*\\nApprovers: \\u202e"),
		Entry("text that grows when escaped", strings.Repeat("&", 2000), "&amp;[cut: "),
	)

	DescribeTable("names what is wrong with the Secret, and sends nothing", func(name, value, want string) {
		set(name, value)
		if value == "" {
			Expect(os.Remove(filepath.Join(hook.Dir, name))).To(Succeed())
		}
		Expect(send()).To(failDiscreetly(want))
		Expect(delivered).To(BeEmpty())
	},
		Entry("no URL", "url", "", "has no key url"),
		Entry("no scheme", "url", "127.0.0.1/"+token, "url is not valid"),
		Entry("a malformed URL", "url", "http://127.0.0.1:x/"+token, "url is not valid"),
		Entry("no key", "signingKey", "", "has no key signingKey"),
		Entry("a short key", "signingKey", "YWJj", "at least 24 bytes"),
		Entry("a key that is not base64", "signingKey", token, "not base64"),
	)

	DescribeTable("reports a refusal", func(status int, retryAfter, body, want string, wait time.Duration) {
		answer = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.Header().Set("Location", server.URL+"/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
		Expect(send()).To(And(failDiscreetly(want), HaveField("RetryAfter", BeNumerically(">=", wait))))
		Expect(delivered).To(HaveLen(1))
	},
		Entry("with Slack's code", 410, "", "channel_is_archived", "410 Gone (channel_is_archived)", time.Duration(0)),
		Entry("without a body that repeats the URL", 404, "soon", token, "404 Not Found", time.Duration(0)),
		Entry("with a wait in seconds", 429, "30", "", "429", 30*time.Second),
		Entry("with a wait until a date", 503, "Fri, 01 Jan 2100 00:00:00 GMT", "", "503", time.Hour),
		Entry("and follows no redirect", 307, "", "", "redirects are not followed", time.Duration(0)),
	)

	It("keeps the URL out of a failure to connect", func() {
		expired, cancel := context.WithTimeout(context.Background(), 0)
		defer cancel()
		Expect(hook.Send(expired, notify.NewMessage(approval, false))).To(failDiscreetly("did not answer in time"))
		server.Close()
		Expect(send()).To(failDiscreetly("connection refused"))

		untrusted := httptest.NewTLSServer(answer)
		defer untrusted.Close()
		set("url", untrusted.URL+"/"+token)
		Expect(send()).To(failDiscreetly("certificate"))
	})
})

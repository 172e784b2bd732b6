package manager_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// receiver is a notification webhook. It accepts and ignores the Approvals that other specs left pending.
type receiver struct {
	sync.Mutex
	namespace string
	answer    func(w http.ResponseWriter, r *http.Request, attempt int)
	attempts  map[string][]time.Time
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var event struct {
		Data struct{ Namespace, Approval string }
	}
	if json.NewDecoder(r.Body).Decode(&event) != nil || event.Data.Namespace != rc.namespace {
		return
	}
	rc.Lock()
	rc.attempts[event.Data.Approval] = append(rc.attempts[event.Data.Approval], time.Now())
	rc.Unlock()
	rc.answer(w, r, len(rc.attemptsAt(event.Data.Approval)))
}

func (rc *receiver) attemptsAt(approval string) []time.Time {
	rc.Lock()
	defer rc.Unlock()
	return rc.attempts[approval]
}

var _ = Describe("Notifications", func() {
	restart := func(hook notify.Webhook) {
		primary.stop()
		primary.options.Notifications = hook
		primary.start()
		awaitWebhooks()
	}
	// serve starts a webhook, and returns the directory of its Secret.
	serve := func(webhook http.Handler) string {
		server, dir := httptest.NewServer(webhook), GinkgoT().TempDir()
		DeferCleanup(server.Close)
		Expect(os.WriteFile(filepath.Join(dir, "url"), []byte(server.URL+"/credential"), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "signingKey"), []byte(strings.Repeat("a", 32)), 0o600)).To(Succeed())
		return dir
	}
	listen := func(answer func(http.ResponseWriter, *http.Request, int)) *receiver {
		rc := &receiver{namespace: namespace, answer: answer, attempts: map[string][]time.Time{}}
		dir := serve(rc)
		DeferCleanup(restart, notify.Webhook{})
		restart(notify.Webhook{Dir: dir, Format: notify.JSON})
		return rc
	}
	events := func() ([]eventsv1.Event, error) {
		var list eventsv1.EventList
		err := admin.List(ctx, &list, client.InNamespace(namespace))
		return list.Items, err
	}
	notified := HaveField("Status.NotifiedAt", Not(BeNil()))

	It("include an Event that names the call and the command", func() {
		q := startRun("writer").ask()
		Eventually(events).Should(ContainElement(HaveField("Note",
			And(ContainSubstring("write_file notes.txt"), ContainSubstring("patch approval "+q.approval.Name)))))
	})

	It("are retried as the receiver asks while pending, and not repeated after a restart", func() {
		rc := listen(func(w http.ResponseWriter, _ *http.Request, attempt int) {
			if attempt == 1 {
				w.Header().Set("Retry-After", "2")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		a := startRun("writer")
		decided := a.ask()
		Eventually(rc.attemptsAt).WithArguments(decided.approval.Name).Should(HaveLen(1))
		Expect(decided.decide("alice", v1alpha1.DecisionReject)).To(Succeed())

		waiting := a.ask().approval
		Eventually(events).Should(ContainElement(And(HaveField("Type", "Warning"), HaveField("Regarding.Name", waiting.Name),
			HaveField("Note", And(ContainSubstring("429"), Not(ContainSubstring("credential")))))))
		Expect(patch(admin, waiting, "metadata: {annotations: {seen: by-me}}")).To(Succeed())
		Eventually(current(waiting)).Should(notified)
		expectDebugLine("notifier", waiting.Name)
		attempts := rc.attemptsAt(waiting.Name)
		Expect(attempts[1]).To(BeTemporally(">=", attempts[0].Add(2*time.Second)))

		restart(primary.options.Notifications)
		Eventually(current(startRun("later").ask().approval)).Should(notified)
		Expect(rc.attemptsAt(waiting.Name)).To(HaveLen(2))
		Expect(rc.attemptsAt(decided.approval.Name)).To(HaveLen(1))
	})

	It("show each cause of a failure", func() {
		// A write to the Approval between two Events would keep them apart by itself.
		Eventually(current(startRun("writer").ask().approval)).Should(havePhase(v1alpha1.ApprovalPending))
		listen(func(w http.ResponseWriter, _ *http.Request, attempt int) {
			if attempt == 1 {
				w.WriteHeader(http.StatusBadGateway)
			} else {
				w.WriteHeader(http.StatusNotFound)
			}
		})
		Eventually(warnings).WithArguments("NotificationFailed").Should(ContainElements(ContainSubstring("502"), ContainSubstring("404")))
	})

	It("hold up nothing while the receiver hangs", func() {
		released := make(chan struct{})
		defer close(released)
		rc := listen(func(http.ResponseWriter, *http.Request, int) { <-released })
		a := startRun("writer")
		q := a.ask()
		Eventually(rc.attemptsAt).WithArguments(q.approval.Name).Should(HaveLen(1))
		Expect(q.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
		Expect(a.Claim(ctx, q.ref)).To(HaveField("Phase", v1alpha1.ApprovalApproved))
		Eventually(current(q.approval)).Should(And(havePhase(v1alpha1.ApprovalApproved), Not(notified)))
	})

	render := func(values string) (string, error) {
		printed, err := exec.CommandContext(ctx, locate("HELM", "--path", "helm"), "template", release, root+"/charts/gatehouse",
			"--namespace", namespace, "--show-only", "templates/manager.yaml", "--set", values).CombinedOutput()
		return string(printed), err
	}

	It("go to the chart's named receivers, once each, while another hangs", func() {
		const at = ",notifications.receivers."
		rendered, err := render("console.url=https://console.example.com/,notifications.receivers.gone=null" + at + "web.secretName=web" + at + "web.selector=team=web" +
			at + "web.events={approval.pending,approval.decided,run.failed}" + at + "web.namespaces={" + namespace + "}" +
			at + "slow.secretName=slow" + at + "slow.events={approval.pending,run.failed}")
		Expect(err).NotTo(HaveOccurred(), rendered)
		Expect(kubectl(rendered, "create", "--dry-run=server", "-f", "-", "-o", "yaml")).To(And(
			ContainSubstring("mountPath: /etc/gatehouse/receivers/web"), MatchRegexp(`optional: true\s+secretName: web`)))
		var options manager.Options
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		options.Bind(flags)
		for _, quoted := range regexp.MustCompile(`"-(notification-receiver|console-url)=.*`).FindAllString(rendered, -1) {
			arg, err := strconv.Unquote(quoted)
			Expect(err).NotTo(HaveOccurred())
			Expect(flags.Parse([]string{arg})).To(Succeed())
		}
		Expect(options.Receivers).To(HaveExactElements(HaveField("Name", "slow"), HaveField("Webhook.Dir", "/etc/gatehouse/receivers/web")))

		released, told := make(chan struct{}), make(chan string, 100)
		defer close(released)
		options.Receivers[0].Webhook.Dir = serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-released }))
		options.Receivers[1].Webhook.Dir = serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var message struct {
				Type, Link string
				Data       struct{ Run string }
			}
			if json.NewDecoder(r.Body).Decode(&message) == nil && regexp.MustCompile(`^https://console.example.com/(approvals|runs)/`).MatchString(message.Link) {
				told <- message.Type + " " + message.Data.Run
			}
		}))
		use := func(receivers []notify.Receiver) {
			primary.stop()
			primary.options.Receivers, primary.options.Notifications.Console = receivers, options.Notifications.Console
			primary.start()
			awaitWebhooks()
		}
		DeferCleanup(func() {
			options.Notifications.Console = ""
			use(nil)
		})
		use(options.Receivers)

		startRun("unlabelled").ask()
		a := startRun("writer")
		Expect(patch(admin, a.run, "metadata: {labels: {team: web}}")).To(Succeed())
		q := a.ask()
		Eventually(told).Should(Receive(Equal("approval.pending writer")))
		Expect(q.decide("alice", v1alpha1.DecisionReject)).To(Succeed())
		Eventually(told).Should(Receive(Equal("approval.decided writer")))
		Eventually(current(q.approval)).Should(HaveField("Status.Notified", And(HaveLen(2), HaveKey("web/approval.decided"))))

		use(options.Receivers)
		Expect(admin.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fetch(a.run).Status.PodName}}, client.GracePeriodSeconds(0))).To(Succeed())
		Eventually(current(a.run)).Should(HaveField("Status.Notified", HaveKey("web/run.failed")))
		Expect(told).To(Receive(Equal("run.failed writer")))
		Expect(told).To(BeEmpty())
	})

	DescribeTable("have named receivers that the chart checks", func(values, want string) {
		printed, err := render("namespaces={a},notifications.receivers.web.secretName=web,notifications.receivers.web.events={run.failed},notifications.receivers." + values)
		Expect(err).To(HaveOccurred())
		Expect(printed).To(ContainSubstring(want))
	},
		Entry(nil, "web.secretName=https://example.com/hook", "put the url in a Secret"),
		Entry(nil, "web.secretName=gatehouse", "choose another name"),
		Entry(nil, "web.events={failed}", "run.failed"),
		Entry(nil, "web.namespaces={b}", "does not serve"),
		Entry(nil, "sre.secretName=sre", "sre.events is missing"),
	)

	It("are set in the chart, which refuses what cannot work", func() {
		rendered, err := render("notifications.secretName=hook,notifications.format=slack")
		Expect(err).NotTo(HaveOccurred())
		Expect(kubectl(rendered, "create", "--dry-run=server", "-f", "-", "-o", "yaml")).To(And(
			ContainSubstring("-notification-format=slack"), ContainSubstring("-notification-dir=/etc/gatehouse/notifications"),
			ContainSubstring("mountPath: /etc/gatehouse/notifications"), MatchRegexp(`optional: true\s+secretName: hook`)))

		for values, want := range map[string]string{"notifications.format=xml": "write json or slack", "notifications.secretName=gatehouse": "choose another name"} {
			printed, err := render(values)
			Expect(err).To(HaveOccurred())
			Expect(printed).To(ContainSubstring(want))
		}
	})
})

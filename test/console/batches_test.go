package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

func batchesStored() []v1alpha1.AgentBatch {
	GinkgoHelper()
	var list v1alpha1.AgentBatchList
	Expect(admin.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}

// batchesSeedEnded creates the batch "audit": item-0 succeeded, item-1 failed, and more items never started.
func batchesSeedEnded(unstarted int, changes ...func(*v1alpha1.AgentBatch)) (*v1alpha1.AgentBatch, []*v1alpha1.AgentRun) {
	GinkgoHelper()
	return seedBatch("audit", []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunFailed}, func(b *v1alpha1.AgentBatch) {
		for i := range unstarted {
			b.Spec.Items = append(b.Spec.Items, v1alpha1.BatchItem{"name": fmt.Sprint("late-", i)})
		}
		b.Status.Total += int32(unstarted)
		for _, change := range changes {
			change(b)
		}
	})
}

var _ = Describe("A batch's page", func() {
	var path string
	BeforeEach(func() { path = consolepath.Batch(namespace, "audit") })

	It("shows each item's outcome as text, by outcome and by page, and as CSV", func() {
		_, runs := batchesSeedEnded(60, func(b *v1alpha1.AgentBatch) { b.Spec.Items[1]["note"] = hostile })
		setStatus(runs[0], func() {
			runs[0].Status.Output, runs[0].Status.Usage = "=1+1 é", v1alpha1.Usage{Turns: 1, Spending: v1alpha1.Spending{Cost: "0.25"}}
			runs[0].Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "https://forge.invalid/pull/7", Number: 7}
		})
		setStatus(runs[1], func() {
			runs[1].Status.Output, runs[1].Status.Usage.Turns = hostile, 2
			runs[1].Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpened, URL: "javascript:alert(4)"}
		})
		vera := newPerson("vera", viewerRole)
		page := vera.Get(path)
		expectHarmless(page)
		Expect(page.Text).To(MatchRegexp(`1 of 62 succeeded, 1 failed, 60 not started.*item-0 Succeeded =1\+1 é Pull request #7 Opened \$0.25.*cost unknown.*1 to 50 of 62`))
		Expect(page.Links()).To(ContainElements(consolepath.Run(namespace, runs[1].Name), "https://forge.invalid/pull/7", "/runs?namespace="+namespace+"&batch=audit"))
		Expect(page.Links()).NotTo(ContainElement(path + "/retry"))
		Expect(vera.Get(path + "/retry").Status).To(Equal(http.StatusForbidden))
		Expect(vera.Get(path + "?outcome=failed").Text).To(And(ContainSubstring("item-1"), Not(MatchRegexp("item-0|late-"))))
		Expect(vera.Get(path + "?outcome=unstarted&page=2").Text).To(MatchRegexp("late-50 .*late-59 .*51 to 60 of 60"))
		Expect(vera.Get(path + "?outcome=broken").Status).To(Equal(http.StatusBadRequest))

		file := vera.Get(path + "/results.csv")
		Expect(file.Header.Get("Content-Disposition")).To(Equal("attachment; filename=audit.csv"))
		Expect(strings.Split(file.HTML, "\n")).To(And(HaveLen(64), ContainElements(HavePrefix("\ufeffindex,name,phase,"),
			"0,item-0,Succeeded,Succeeded,,1,0,0,"+runs[0].Name+`,item-0,'=1+1 é,,"{""name"":""item-0""}",0.25,0.25,,0`)))
		Expect(file.HTML).To(Equal(runPlugin("", "batch", "results", "audit", "-o", "csv", "--kubeconfig", adminKubeconfig(), "--as", vera.Name)))
	})

	It("names no command where the page itself says why the items are missing", func() {
		seedYAML(&v1alpha1.AgentBatch{ObjectMeta: named("audit")},
			`{itemsFrom: {configMapKeyRef: {name: repos, key: all.csv}}, template: {spec: {prompt: "Fix {{ item.name }}.", `+modelYAML+`}}}`)
		Expect(newPerson("vera", viewerRole).Get(path).Text).To(And(ContainSubstring("has not read its items from the ConfigMap repos"), Not(ContainSubstring("kubectl"))))
	})

	It("shows what a person may see, and says what they may not", func() {
		batchesSeedEnded(0)
		alice := newPerson("alice", approverRole)
		Expect(alice.Get(consolepath.Batches).Status).To(Equal(http.StatusForbidden))
		Expect(alice.Get(path).Text).To(ContainSubstring("item-1 Failed"))
		alice.Stream(path)
		page := newPerson("bob", newRole("get", "agentbatches")).Get(path)
		Expect(page.Text).To(And(MatchRegexp(`go without their runs: you lack.*item-1 Failed`), Not(ContainSubstring("deleted"))))
	})

	It("retries once, however often the form is sent, and only what it showed", func() {
		batchesSeedEnded(1)
		rita := newPerson("rita", runnerRole)
		form := rita.Get(path + "/retry")
		Expect(form.Text).To(MatchRegexp("never started are left out: 1.*What will run item-1 Failed$"))
		Expect(rita.Submit(form, "Retry 1 item", url.Values{"uid": {"earlier"}}).Status).To(Equal(http.StatusConflict))
		Expect(rita.Submit(form, "Retry 1 item", url.Values{"name": {"No Good"}}).HTML).To(And(ContainSubstring("cannot be the name"), ContainSubstring(`value="No Good"`)))
		Expect(batchesStored()).To(HaveLen(1))

		Expect(rita.Submit(form, "Retry 1 item", nil).Text).To(ContainSubstring("This batch retries 1 item of audit."))
		Expect(rita.Submit(form, "Retry 1 item", nil).Path).To(Equal(path + "-rerun"))
		both := rita.Get(path + "/retry?items=both")
		Expect(both.Text).To(ContainSubstring("audit-rerun exists, and may have run these items"))
		Expect(rita.Submit(both, "Retry 2 items", nil).Status).To(Equal(http.StatusConflict))
		Expect(batchesStored()).To(HaveExactElements(HaveField("Name", "audit"), And(
			HaveField("Spec.Items", ConsistOf(v1alpha1.BatchItem{"name": "item-1"})), HaveField("Annotations", HaveKeyWithValue(v1alpha1.CreatorAnnotation, "rita")))))
	})

	It("retries with the corrections in its ConfigMap, unless they changed after they were shown", func() {
		batchesSeedEnded(0, func(b *v1alpha1.AgentBatch) {
			b.Spec.Items[1]["url"] = "typo"
			b.Annotations["gatehouse.dev/items-origin"] = `{"source":{"configMapKeyRef":{"name":"repos","key":"all.csv"}}}`
		})
		file := &corev1.ConfigMap{ObjectMeta: named("repos"), Data: map[string]string{"all.csv": "name,url\nitem-1,mended\n"}}
		Expect(admin.Create(ctx, file)).To(Succeed())
		rita := newPerson("rita", runnerRole)
		form := rita.Get(path + "/retry")
		Expect(form.Text).To(And(MatchRegexp("corrected values from the ConfigMap repos: item-1.*url=mended"), Not(ContainSubstring("--"))))
		Expect(rita.Get(path + "/retry?original=true").Text).To(ContainSubstring("url=typo"))
		file.Data["all.csv"] = "name,url\nitem-1,unseen\n"
		Expect(admin.Update(ctx, file)).To(Succeed())
		Expect(rita.Submit(form, "Retry 1 item", nil).Text).To(MatchRegexp("The items changed after you opened the page.*url=unseen"))
		Expect(batchesStored()).To(HaveLen(1))
	})

	It("is followed, suspended, cancelled and retried in a browser", func() {
		b, runs := seedBatch("audit", []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunRunning})
		rita := newPerson("rita", runnerRole)
		Expect(rita.Get(path + "/retry").Text).To(ContainSubstring("The batch has not ended"))
		Expect(rita.Post(path, url.Values{"action": {"cancel"}, "uid": {"earlier"}}).Status).To(Equal(http.StatusConflict))
		tab := rita.Open(consolepath.Batches)
		tab.Click("audit")
		setStatus(b, func() {
			runstatus.State{Phase: v1alpha1.RunRunning, Reason: "RunRefused", Message: "No quota.", Stuck: true}.SetConditions(&b.Status.Conditions, 1, time.Now())
		})
		Eventually(tab.Text).Should(ContainSubstring("RunRefused: No quota."))
		tab.ExpectAccessible()
		tab.Click("Suspend")
		Expect(fetch(b).Spec.Suspend).To(BeTrue())
		tab.Click("Resume")
		tab.Click("Cancel…")
		tab.Click("Cancel the batch")
		Expect(fetch(b).Spec).To(And(HaveField("Suspend", false), HaveField("Cancel", true)))

		setStatus(runs[1], func() { runs[1].Status.Phase = v1alpha1.RunCancelled })
		setStatus(b, func() { b.Status = batchStatusOf([]v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunCancelled}) })
		Eventually(tab.Text).Should(MatchRegexp("Retry 1 failed.*item-1 Cancelled"))
		tab.Click("Retry 1 failed")
		tab.ExpectAccessible()
		tab.Click("Retry 1 item")
		Expect(tab.Path()).To(Equal(path + "-rerun"))
	})
})

var _ = Describe("A schedule's page", func() {
	const timetable = `schedule: "0 3 * * 1-5", timeZone: Europe/Berlin`
	const runTemplate = `runTemplate: {spec: {prompt: Tidy up., ` + modelYAML + `}}`
	var path string
	BeforeEach(func() { path = consolepath.Schedule(namespace, "nightly") })
	stored := func() []v1alpha1.AgentRun {
		var list v1alpha1.AgentRunList
		Expect(admin.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
		return list.Items
	}

	It("says why it is not firing, and is suspended and run in a browser", func() {
		s := seedSchedule("nightly", "{"+timetable+", "+runTemplate+"}")
		setStatus(s, func() {
			s.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "RunRefused", Message: hostile, LastTransitionTime: metav1.Now()}}
			s.Status.LastScheduleTime = new(metav1.Date(2026, 7, 1, 1, 0, 0, 0, time.UTC))
		})
		page := newPerson("vera", viewerRole).Get(path)
		expectHarmless(page)
		Expect(page.Text).To(And(MatchRegexp("Stuck.*Every Monday to Friday at 03:00.*Wed 1 Jul 03:00 CEST"), Not(MatchRegexp("Run now|Suspend"))))

		tab := newPerson("rita", runnerRole).Open(consolepath.Schedules)
		tab.Click("nightly")
		tab.Click("Suspend")
		Expect(fetch(s).Spec.Suspend).To(BeTrue())
		tab.Click("Run now")
		Expect(tab.Text()).To(ContainSubstring("The schedule stays suspended."))
		tab.Click("Run now")
		Expect(tab.Path()).To(HavePrefix(consolepath.Run(namespace, "nightly-now-")))
		tab.Open(path)
		Eventually(tab.Text).Should(ContainSubstring(stored()[0].Name + " Pending"))
		tab.ExpectAccessible()
	})

	It("starts once for each form, under the concurrency policy that it showed", func() {
		s := seedSchedule("nightly", "{concurrencyPolicy: Forbid, "+timetable+", "+runTemplate+"}")
		rita := newPerson("rita", runnerRole)
		form, other := rita.Get(path+"/run"), rita.Get(path+"/run")
		Expect(rita.Submit(form, "Run now", nil).Path).To(Equal(rita.Submit(form, "Run now", nil).Path))
		Expect(rita.Submit(other, "Run now", nil)).To(And(HaveField("Status", http.StatusConflict), HaveField("Text", ContainSubstring("concurrencyPolicy Forbid"))))

		s.Spec.ConcurrencyPolicy = v1alpha1.ConcurrencyReplace
		Expect(admin.Update(ctx, s)).To(Succeed())
		again := rita.Submit(other, "Run now", nil)
		Expect(again.Text).To(ContainSubstring("The schedule was changed after you opened the page"))
		Expect(stored()).To(ConsistOf(HaveField("Spec.Cancel", false)))
		Expect(rita.Submit(again, "Run now", nil).Text).To(ContainSubstring("Cancelled nightly-now-"))
		Expect(stored()).To(ConsistOf(HaveField("Spec.Cancel", true), HaveField("Spec.Cancel", false)))
	})

	It("lets a requester start a schedule that names a template", func() {
		seedTemplate("tidy", "{run: {prompt: Tidy up., "+modelYAML+"}}")
		seedSchedule("nightly", "{templateRef: {name: tidy}, "+timetable+"}")
		quinn := newPerson("quinn", requesterRole)
		form := quinn.Get(path + "/run")
		Expect(form.Text).To(ContainSubstring("a request for the template tidy"))
		Expect(quinn.Submit(form, "Run now", nil).Path).To(HavePrefix(consolepath.Request(namespace, "nightly-now-")))
	})
})

package manager_test

import (
	"encoding/json"
	"math"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/queue"
)

// The replicas share this process, and so one registry: what one of them serves is the sum of both.
// A replica that showed gauges beside the leader's could not register them, and would stop.
// The spec runs first, as the namespaces that others leave behind would use up those that have series.
var _ = It("Metrics add up in Prometheus over two replicas and a change of leader, and serve the alerts and the dashboard", SpecPriority(1), func() {
	chart, first, second := renderMonitoring(), newReplica(), newReplica()
	for _, r := range []*replica{first, second} {
		r.options.MetricsAddress, r.options.ActiveRuns = freeAddress(), queue.Limits{Namespaces: map[string]int{namespace: 2}}
	}
	first.options.WebhookPort, first.options.GatewayPort = primary.options.WebhookPort, primary.options.GatewayPort
	p := startPrometheus(chart, second.options.MetricsAddress)
	expect := func(values map[string]float64) {
		GinkgoHelper()
		for expression, value := range values {
			Eventually(p.value).WithArguments(strings.ReplaceAll(expression, "{", `{namespace="$namespace",`)).Should(Equal(value), expression)
		}
	}
	stopPrimary()
	DeferCleanup(first.stop)
	DeferCleanup(second.stop)
	first.start()
	awaitWebhooks()
	working, lying := startRun("working"), startRun("lying")
	second.start()
	post := func(a *agent, to *replica, route string, request any) {
		GinkgoHelper()
		w := a.wire()
		w.to = to
		Expect(w.post(route, request)).Error().NotTo(HaveOccurred())
	}

	By("showing what waits")
	stuck := createRun("stuck", "policyRef: {name: missing}")
	outlastGrace(v1alpha1.AgentRunKind, stuck.Name)
	batch := createBatch("parallelism: 1, items: [{name: a}]")
	answered, _ := working.ask(), lying.ask()
	expect(map[string]float64{
		`gatehouse_runs{phase="AwaitingApproval"}`: 2, `gatehouse_runs{phase="Pending"}`: 2, `gatehouse_runs_stuck{reason="PolicyNotFound"}`: 1,
		`gatehouse_queue_active_runs{}`: 2, `gatehouse_queue_waiting_runs{}`: 1, `sgn(gatehouse_queue_oldest_wait_seconds{})`: 1,
		`gatehouse_approvals_pending{}`: 2, `sgn(gatehouse_approvals_oldest_wait_seconds{})`: 1,
		`sum(gatehouse_batches{})`: 1, `gatehouse_batch_items{state="active"}`: 1,
	})

	By("taking reports that are repeated, late and false")
	early := v1alpha1.Usage{Turns: 1, InputTokens: 100, Spending: v1alpha1.Spending{Cost: "0.25"}, Verdicts: v1alpha1.Verdicts{Allow: 1}}
	late := v1alpha1.Usage{
		Turns: 3, InputTokens: 500, CachedInputTokens: 200, OutputTokens: 50, Spending: v1alpha1.Spending{PartialCost: "0.75", UnpricedTurns: 1},
		Verdicts: v1alpha1.Verdicts{Allow: 3, Approve: 2, Block: 1}, ModelErrors: v1alpha1.ModelErrors{Unavailable: 4},
	}
	for _, usage := range []v1alpha1.Usage{early, late, early, late} {
		post(working, first, gatewayrpc.RouteProgress, gatewayrpc.Progress{Usage: usage})
		post(working, second, gatewayrpc.RouteProgress, gatewayrpc.Progress{Usage: usage})
	}
	Eventually(working.sync).WithArguments("").Should(HaveField("ModelErrors", late.ModelErrors))
	Expect(answered.decide("alice", v1alpha1.DecisionApprove)).To(Succeed())
	Eventually(current(answered.approval)).Should(havePhase(v1alpha1.ApprovalApproved))
	post(lying, second, gatewayrpc.RouteProgress, gatewayrpc.Progress{Usage: v1alpha1.Usage{
		Turns: -1, InputTokens: -7, OutputTokens: math.MaxInt64, Verdicts: v1alpha1.Verdicts{Block: -1},
		Spending: v1alpha1.Spending{Cost: "-1e400", UnpricedTurns: -1},
	}})
	Expect(fetch(lying.run).Status.Usage).To(Equal(v1alpha1.Usage{OutputTokens: 1e12}))

	By("ending runs while no replica leads")
	first.stop()
	late.Turns++
	for range 2 {
		finish := succeeded(nil)
		finish.Usage = late
		post(working, second, gatewayrpc.RouteFinish, finish)
		post(lying, second, gatewayrpc.RouteFinish, gatewayrpc.Finish{Phase: v1alpha1.RunFailed, Cause: gatewayrpc.Cause{Reason: "MadeUp"}})
	}
	expect(map[string]float64{`gatehouse_queue_waiting_runs{}`: 0, `gatehouse_queue_active_runs{}`: 1})
	Expect(patch(admin, stuck, "spec: {cancel: true}")).To(Succeed())
	Eventually(current(stuck)).Should(havePhase(v1alpha1.RunCancelled))
	item := newAgent(unfinished("Audit a"))
	item.run.Status.AgentID = "item"
	post(item, second, gatewayrpc.RouteStart, started)
	post(item, second, gatewayrpc.RouteFinish, succeeded(nil))
	Eventually(current(batch)).Should(havePhase(v1alpha1.RunSucceeded))
	expect(map[string]float64{`gatehouse_runs{phase="Cancelled"}`: 1, `gatehouse_batches{phase="Succeeded"}`: 1})
	expect(map[string]float64{
		`sum(gatehouse_runs{})`: 4, `sum(gatehouse_runs_finished_total{})`: 4,
		`gatehouse_runs_finished_total{phase="Succeeded",reason="Completed"}`: 2, `gatehouse_runs_finished_total{phase="Failed",reason="Other"}`: 1,
		`gatehouse_turns_total{}`: 6, `gatehouse_tokens_total{type="input"}`: 300, `gatehouse_tokens_total{type="cached_input"}`: 200,
		`gatehouse_cost_dollars_total{}`: 0.75, `gatehouse_unpriced_turns_total{}`: 3,
		`gatehouse_tokens_total{type="output"}`: 1e12 + 50, `gatehouse_model_errors_total{cause="Unavailable"}`: 4,
		`gatehouse_verdicts_total{verdict="allow"}`: 3, `gatehouse_verdicts_total{verdict="approve"}`: 2, `gatehouse_verdicts_total{verdict="block"}`: 1,
		`gatehouse_approvals_decided_total{phase="Approved"}`: 1, `gatehouse_approvals_decided_total{phase="Cancelled"}`: 1,
		`gatehouse_batches_finished_total{phase="Succeeded"}`: 1, `gatehouse_approvals_pending{}`: 0,
		`sgn(gatehouse_queue_wait_seconds_sum)`: 1,
	})

	By("evaluating the alerts")
	var loaded struct {
		Groups []struct{ Rules []struct{ Health string } }
	}
	Expect(p.get("rules", nil, &loaded)).To(Succeed())
	Expect(loaded.Groups).To(ConsistOf(HaveField("Rules", And(HaveLen(len(chart.alerts())), HaveEach(HaveField("Health", "ok"))))))
	for _, a := range chart.alerts() {
		Expect(p.checkNames(a.Expr, a.Annotations["summary"]+a.Annotations["description"])).To(Succeed())
	}

	By("evaluating the dashboard")
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	Expect(json.Unmarshal([]byte(chart.ConfigMap.Data["gatehouse.json"]), &dashboard)).To(Succeed())
	Expect(dashboard.Templating.List).To(ContainElement(HaveField("Query", "label_values(gatehouse_runs, namespace)")))
	Expect(dashboard.Panels).To(HaveEach(HaveField("Targets", Not(BeEmpty()))))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			Expect(p.checkNames(target.Expr, target.LegendFormat)).To(Succeed())
			var data struct{ Result []any }
			now := time.Now()
			Expect(p.get("query_range", url.Values{
				"query": {withVariables(target.Expr)}, "step": {"0.1"},
				"start": {now.Add(-time.Minute).Format(time.RFC3339Nano)}, "end": {now.Format(time.RFC3339Nano)},
			}, &data)).To(Succeed())
			Expect(data.Result).NotTo(BeEmpty(), target.Expr)
		}
	}
	Expect(p.checkNames(`sum(gatehouse_run)`, "")).To(failWith("selects no series"))
	Expect(p.checkNames(`sum by (tool) (gatehouse_runs)`, "")).To(failWith("no label tool"))
	Expect(p.checkNames(`gatehouse_runs{tool!="x"}`, "")).To(failWith("no label tool"))
	Expect(p.checkNames(`sum(gatehouse_runs)`, "{{phase}}")).To(failWith("no label phase"))

	By("finding each metric in the manual")
	var served map[string]any
	Expect(p.get("metadata", nil, &served)).To(Succeed())
	Expect(served).To(HaveKey("gatehouse_runs"))
	for name := range served {
		if strings.HasPrefix(name, "gatehouse_") {
			Expect(fileText(root + "/docs/reference/metrics.md")).To(ContainSubstring("`%s`", name))
		}
	}
})

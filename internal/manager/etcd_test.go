package manager_test

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	gatehouse "gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// etcdLimit is the default of etcd's --max-request-bytes.
const etcdLimit = 3 << 19

func runOfSize(size int) *v1alpha1.AgentRun {
	return &v1alpha1.AgentRun{ObjectMeta: named("large"), Spec: v1alpha1.AgentRunSpec{
		Prompt: "Work.", Model: v1alpha1.Model{Name: "custom:test", BaseURL: "http://127.0.0.1:1/v1"},
		Workspace: &v1alpha1.Workspace{Files: map[string]string{"data": strings.Repeat("x", size)}},
	}}
}

var _ = Describe("What is too large for etcd", func() {
	plugin := func() *gatehouse.Client {
		c, err := gatehouse.New(adminConfig, namespace)
		Expect(err).To(Succeed())
		return c
	}

	DescribeTable("is left out of a run's last status, and the archive is kept", func(room, resultSize int, output string) {
		removeWebhooks()
		run := runOfSize(etcdLimit - room)
		Expect(admin.Create(ctx, run)).To(Succeed())
		a := newAgent(run)
		Expect(a.Start(ctx, started)).To(Succeed())
		finish := succeeded(noise(10))
		finish.Output, finish.Result = strings.Repeat("a", 30_000), fmt.Appendf(nil, `{"text": %q}`, strings.Repeat("a", resultSize))
		a.run = fetch(run)
		Expect(a.wire().post(gatewayrpc.RouteFinish, finish)).Error().To(Succeed())

		status := fetch(run).Status
		Expect(&v1alpha1.AgentRun{Status: status}).To(And(
			haveCondition(v1alpha1.ConditionSucceeded, metav1.ConditionFalse, v1alpha1.ReasonOutputsTooLarge),
			HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("workspace.configMaps")))),
			HaveField("Status.Outputs.ConfigMaps", HaveLen(1)), HaveField("Status.Usage.Turns", int32(2)),
			HaveField("Status.Result", BeNil()), HaveField("Status.Output", MatchRegexp(output)),
		))
	},
		Entry("the result", 100_000, 200_000, "^a+$"),
		Entry("the answer too", 20_000, 10, "^$"),
	)

	It("fails only its own item of a batch, with an Event for each", func() {
		removeWebhooks()
		// Item 0 is refused by etcd, and item 1 by the API server's gRPC client.
		items := fmt.Sprintf("items: [{v: %s}, {v: %s}, {v: small}]", strings.Repeat("x", 200_000), strings.Repeat("x", 262_100))
		files := `workspace: {files: {data: "` + strings.Repeat("{{ item.v }}", 8) + `"}}`
		Expect(tryBatch(admin, items+", template: {spec: {prompt: p, "+itemModel+", "+files+"}}")).To(Succeed())
		Eventually(warnings).WithArguments(v1alpha1.ReasonRunRefused).Should(ConsistOf(
			MatchRegexp("item 0: .*request is too large.*Shorten"), MatchRegexp("item 1: .*larger than max.*Shorten")))
		complete(unfinished("p"))
		b := &v1alpha1.AgentBatch{ObjectMeta: named("audit")}
		Eventually(func() v1alpha1.AgentBatchStatus { return fetch(b).Status }).Should(And(HaveField("FailedItems", "0-1"), HaveField("SucceededItems", "2")))
	})

	It("is explained by the plugin", func() {
		q := startRun("asks").ask()
		edit, err := json.Marshal(map[string]string{"path": "notes.txt", "content": strings.Repeat("x", etcdLimit)})
		Expect(err).To(Succeed())
		err = plugin().Decide(ctx, q.approval, gatehouse.Decision{Decision: v1alpha1.DecisionApprove, EditedArguments: edit})
		Expect(err).To(failWith("shorten the edited arguments"))

		removeWebhooks()
		_, err = plugin().CreateRun(ctx, runOfSize(etcdLimit), false)
		Expect(err).To(failWith("request is too large", "workspace.configMaps"))
	})

	It("is refused for good when an agent asks", func() {
		a := startRun("asks")
		ask := gatewayrpc.Ask{Number: 1, Nonce: "nonce", CallID: "1.1", Tool: "write_file", Reason: "a rule", ResolvedPath: strings.Repeat("x", etcdLimit)}
		Expect(a.wire().post(gatewayrpc.RouteAsk, ask)).Error().To(beRefusedWith(gatewayrpc.StatusRefused, "make the run or the call smaller"))
	})
})

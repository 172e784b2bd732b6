package manager_test

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

// installedPrices are those of every replica in the suite.
var installedPrices = money.Prices{"custom:listed": {Input: "3", Output: "15"}}

const ownPrice = `price: {input: "1", output: "2"}`

// modelYAML takes the model's other fields.
func modelYAML(name string, fields ...string) string {
	return fmt.Sprintf(`{name: %q, baseURL: "http://127.0.0.1:1/v1", %s}`, name, strings.Join(fields, ", "))
}

func taskOn(name string, fields ...string) string {
	return "prompt: Work., model: " + modelYAML(name, fields...)
}

// everyKind returns the manifests in which a run's spec can stand, by the path of that spec.
func everyKind(spec string) map[string]string {
	batch := "{items: [{}], template: {spec: {" + spec + "}}}"
	return map[string]string{
		"spec.":                                  runYAML("a", spec),
		"spec.template.spec.":                    manifest(v1alpha1.AgentBatchKind, "a", "spec: "+batch),
		"spec.runTemplate.spec.":                 manifest(v1alpha1.AgentScheduleKind, "a", "spec: {schedule: '@daily', runTemplate: {spec: {"+spec+"}}}"),
		"spec.batchTemplate.spec.template.spec.": manifest(v1alpha1.AgentScheduleKind, "a", "spec: {schedule: '@daily', batchTemplate: {spec: "+batch+"}}"),
	}
}

func spends(cost string) gatewayrpc.Progress {
	return gatewayrpc.Progress{Usage: v1alpha1.Usage{Turns: 1, InputTokens: 10, Spending: v1alpha1.Spending{Cost: cost}}}
}

var _ = Describe("Money", func() {
	const dryRun, limit = "--dry-run=server", `, limits: {cost: "2.50"}`

	DescribeTable("is refused in runs, batches and schedules, with the field and the fix", func(spec, at, fix string) {
		for prefix, object := range everyKind(spec) {
			Expect(apply(object, dryRun)).To(failWith(prefix+at+":", fix))
		}
	},
		Entry("with a symbol", taskOn("custom:m", `price: {input: "$3", output: "1"}`), "model.price.input", `such as "2.50"`),
		Entry("with a comma", task+", fallbackModels: ["+modelYAML("custom:m", `price: {input: "1", cacheWrite: "1,5", output: "1"}`)+"]",
			"fallbackModels[0].price.cacheWrite", "comma"),
		Entry("below 0", taskOn("custom:m", `price: {input: "1", output: -1}`), "model.price.output", "no sign"),
		Entry("as a price without quotes", taskOn("custom:m", `price: {input: 3, output: "1"}`), "model.price.input", `write "3"`),
		Entry("as half a price", taskOn("custom:m", `price: {input: "3"}`), "model.price.output", "a million tokens"),
		Entry("as a limit without quotes", task+", limits: {cost: 2.50}", "limits.cost", `write "2.5"`),
		Entry("as a limit of nothing", task+`, limits: {cost: "0"}`, "limits.cost", "above 0"),
		Entry("as a limit with no price", task+limit, "model.price", "the chart's prices"),
		Entry("as a limit with a fallback that has none", taskOn("custom:listed")+", fallbackModels: ["+modelYAML("custom:m")+"]"+limit, "fallbackModels[0].price", "has no price"),
	)

	DescribeTable("may be limited", func(spec string) {
		for _, object := range everyKind(spec + limit) {
			Expect(apply(object, dryRun)).To(Succeed())
		}
	},
		Entry("with the run's price", taskOn("custom:m", ownPrice)),
		Entry("with the installation's", taskOn("custom:listed")),
		Entry("with a provider that reports costs", "prompt: Work., model: {name: 'openrouter:a/b', apiKeySecretRef: {name: llm, key: apiKey}}"),
		Entry("with no price for cache writes", taskOn("anthropic:m", ownPrice)),
	)

	It("is held to its form without the webhooks", func() {
		removeWebhooks()
		Expect(apply(runYAML("a", task+`, limits: {cost: "NaN"}`), dryRun)).To(failWith("spec.limits.cost"))
		Expect(apply(runYAML("a", taskOn("custom:m", `price: {input: "1e400", output: "1"}`)), dryRun)).To(failWith("spec.model.price.input"))
	})

	It("is checked for each item of a batch with a budget", func() {
		batch := func(items string) string {
			return manifest(v1alpha1.AgentBatchKind, "a", "spec: {items: ["+items+"], template: {spec: {"+taskOn("custom:{{ item.m }}")+"}}"+limit+"}")
		}
		Expect(apply(batch("{m: listed}"), dryRun)).To(Succeed())
		Expect(apply(batch("{m: listed}, {m: other}"), dryRun)).To(failWith("spec.items[1]", `"custom:other" has no price`))
	})

	It("is checked when a limit is added", func() {
		run, batch := createRun("a"), createBatch("suspend: true, items: [{name: a}]")
		Expect(patch(admin, run, "spec: {limits: {cost: 5}}")).To(failWith("spec.limits.cost", `write "5"`))
		Expect(patch(admin, batch, "spec: {limits: {cost: 5}}")).To(failWith("spec.limits.cost", `write "5"`))
		Expect(patch(admin, run, `spec: {limits: {cost: "5"}}`)).To(failWith("spec.limits.cost", "has no price"))
		Expect(patch(admin, batch, `spec: {limits: {cost: "5"}}`)).To(failWith("spec.limits.cost", "has no price"))

		Expect(apply(runYAML("b", taskOn("custom:listed")))).To(Succeed())
		Expect(apply(runYAML("b", taskOn("custom:listed")+limit))).To(Succeed())
	})

	It("is bounded by a guardrail, which a run cannot evade", func() {
		Expect(apply(guardrailYAML("runs: {limits: {cost: 2}}"))).To(failWith("spec.runs.limits.cost", "put it in quotes"))
		Expect(apply(guardrailYAML(`runs: {limits: {cost: "$2"}}`))).To(failWith("spec.runs.limits.cost", `such as "2.50"`))
		createGuardrail(`runs: {limits: {cost: "2"}}`)
		Expect(apply(runYAML("a", taskOn("custom:listed")+limit), dryRun)).To(failWith("spec.limits.cost", `lower it to "2"`))
		for prefix, object := range everyKind(task) {
			Expect(apply(object, dryRun)).To(failWith(prefix+"model.price", "ClusterToolPolicy/"+namespace, "has no price"))
		}
		Expect(apply(runYAML("a", taskOn("custom:listed", ownPrice)), dryRun)).To(failWith("spec.model.price.input", "below the installation's price of 3"))
		Expect(apply(runYAML("a", taskOn("custom:listed", `price: {input: "3", cacheWrite: "0", output: "15"}`)), dryRun)).To(failWith("spec.model.price.cacheWrite", "of 3.75"))
		Expect(apply(runYAML("a", taskOn("custom:listed-2026", ownPrice)), dryRun)).To(failWith("spec.model.price", "could evade"))
		Expect(apply(runYAML("a", taskOn("custom:listed")), dryRun)).To(Succeed())
	})

	It("goes to the agent as prices, and comes back as a cost that no report lowers", func() {
		Expect(apply(runYAML("a", taskOn("custom:listed", ownPrice)+", fallbackModels: ["+modelYAML("custom:listed")+", "+modelYAML("custom:m")+"]"))).To(Succeed())
		a := newAgent(&v1alpha1.AgentRun{ObjectMeta: named("a")})
		Expect(a.Start(ctx, started)).To(Succeed())
		Expect(a.sync("").Spec.Models()).To(HaveExactElements(HaveField("Price.Input", "1"), HaveField("Price.Input", "3"), HaveField("Price", BeNil())))

		for _, cost := range []string{"9.5", "10.25", "9.5"} {
			Expect(a.Progress(ctx, spends(cost))).To(Succeed())
		}
		Expect(kubectl("", "get", "agentruns", "-o", "wide")).To(MatchRegexp(`(?s)COST.* 10\.25 `))

		Expect(a.Progress(ctx, gatewayrpc.Progress{Usage: v1alpha1.Usage{Turns: 3, Spending: v1alpha1.Spending{PartialCost: "10.25", UnpricedTurns: 1}}})).To(Succeed())
		Expect(kubectl("", "get", "agentruns", "-o", "wide")).NotTo(ContainSubstring("10.25"))
		Expect(patch(admin, a.run, `spec: {limits: {cost: "50"}}`)).To(failWith("earlier turns"))
	})

	It("stops a batch at its budget, over all tries", func() {
		Expect(tryBatch(admin, `parallelism: 1, retries: 5, limits: {cost: "0.80"}, items: [{}, {}], template: {spec: {`+taskOn("custom:listed")+"}}")).To(Succeed())
		first := newAgent(unfinished("Work."))
		Expect(first.Start(ctx, started)).To(Succeed())
		Expect(first.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunFailed, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonModelError}, Usage: spends("0.7").Usage})).To(Succeed())

		second := newAgent(unfinished("Work."))
		Expect(second.Start(ctx, started)).To(Succeed())
		Expect(second.Progress(ctx, spends("0.1"))).To(Succeed())
		Eventually(current(second.run)).Should(HaveField("Spec.Cancel", true))
		Expect(second.Finish(ctx, gatewayrpc.Finish{Phase: v1alpha1.RunCancelled, Cause: gatewayrpc.Cause{Reason: v1alpha1.ReasonCancelled}})).To(Succeed())

		Eventually(current(&v1alpha1.AgentBatch{ObjectMeta: named("audit")})).Should(haveCondition(v1alpha1.ConditionFinished, "True", v1alpha1.ReasonCostLimit))
		Expect(kubectl("", "get", "agentbatches", "-o", "wide")).To(MatchRegexp(`(?s)COST.* 0\.8 `))
		Expect(allRuns()).To(HaveLen(2))
	})
})

var _ = Describe("The chart's prices", func() {
	// install returns the prices that a manager takes from the chart.
	install := func(values string) (money.Prices, error) {
		helm := exec.Command(locate("HELM", "--path", "helm"), "template", release, root+"/charts/gatehouse", "-f", "-")
		helm.Stdin = strings.NewReader("prices: " + values)
		rendered, err := helm.CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%w: %s", err, rendered)
		}
		var args []string
		for _, quoted := range regexp.MustCompile(`"-price=.*"`).FindAllString(string(rendered), -1) {
			arg, err := strconv.Unquote(quoted)
			Expect(err).NotTo(HaveOccurred())
			args = append(args, arg)
		}
		var options manager.Options
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		options.Bind(flags)
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		return options.Prices, nil
	}

	It("reach the manager, with or without quotes", func() {
		Expect(install(`{"openai:big-1.5": {input: 0.75, cachedInput: 0.075, output: 1000000}, "ollama:a/b:8b": {input: 0, cacheWrite: "3.750", output: "0"}}`)).To(Equal(money.Prices{
			"openai:big-1.5": {Input: "0.75", CachedInput: "0.075", Output: "1000000"}, "ollama:a/b:8b": {Input: "0", CacheWrite: "3.750", Output: "0"},
		}))
	})

	DescribeTable("are refused", func(values string, parts ...string) {
		Expect(install(values)).Error().To(failWith(parts...))
	},
		Entry(nil, `{"openai:m": {input: $3, output: 1}}`, "prices.openai:m.input", `such as "0.75"`),
		Entry(nil, `{"openai:m": {input: 1, output: -1}}`, "prices.openai:m.output"),
		Entry(nil, `{"openai:m": {input: 1}}`, "output"),
		Entry(nil, `{"openai:m": {input: 1, output: 1, cached: 1}}`, "cached"),
		Entry(nil, `{m: {input: 1, output: 1}}`, "provider:model"),
		Entry(nil, `{"opnai:m": {input: 1, output: 1}}`, "unknown provider"),
	)
})

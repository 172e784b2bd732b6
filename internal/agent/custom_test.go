package agent_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// The tool "set" waits for a file if it is told to, sets deps.last, and then makes a file. "show" prints its input.
const customPolicy = `
  gating:
    default: allow
    rules: [{tools: [write_file], when: "deps.last == 'locked'", inside: [notes], action: block}]
  customTools:
    - {name: show, description: Prints its input., command: [cat]}
    - name: set
      description: Sets deps.last.
      parameters: {type: object, properties: {value: {type: string}, after: {type: string, default: "."}}, required: [value]}
      command:
        - python3
        - -c
        - |
          import json, os, sys, time
          args = json.load(sys.stdin)["args"]
          while not os.path.exists(args["after"]): time.sleep(0.02)
          json.dump({"last": args["value"]}, open(os.environ["GATEHOUSE_DEPS_PATCH"], "w"))
          open(args["value"], "w").close()`

func withCustomTools(turns ...script.Turn) *run {
	r := newRun(tree{}, turns...)
	r.gateway.state.policies = policyOf("\n" + customPolicy)
	r.spec.Deps = &runtime.RawExtension{Raw: []byte(`{"last": "none", "id": 9007199254740993}`)}
	return r
}

func custom(name string, args map[string]any) script.Call { return script.Call{Tool: name, Args: args} }

var _ = Describe("A custom tool", func() {
	It("is given its arguments and deps, which the model never sees", func() {
		r := withCustomTools(calls(custom("show", map[string]any{"a": "$(id)"})), done).start()
		r.succeeds()
		Expect(r.results()[0]).To(ContainSubstring(`{"args":{"a":"$(id)"},"deps":{"id":9007199254740993,"last":"none"}}`))
		Expect(r.requests()[0].Tools).To(ContainElements("show", "set"))
		Expect(json.Marshal(r.requests()[0])).NotTo(ContainSubstring("9007199254740993"))
	})

	It("does not run with arguments that its schema refuses", func() {
		r := withCustomTools(calls(custom("set", map[string]any{"value": 1})), done).start()
		r.succeeds()
		Expect(r.results()).To(ConsistOf(ContainSubstring("invalid arguments for set")))
		Expect(r.intents()).To(BeEmpty())
	})

	It("changes deps for later calls and for the policy's conditions", func() {
		r := withCustomTools(calls(write("notes/a"), custom("set", map[string]any{"value": "locked"}), write("notes/b")), done).start()
		r.succeeds()
		Expect(r.files()).To(And(HaveKey("notes/a"), Not(HaveKey("notes/b"))))
		Expect(r.entries(journal.Deps)).To(ConsistOf(HaveField("Patch", MatchJSON(`{"last": "locked"}`))))
	})

	It("has its updates applied in call order, though parallel calls finish in another", func() {
		r := withCustomTools(
			calls(custom("set", map[string]any{"value": "first", "after": "second"}), custom("set", map[string]any{"value": "second"})),
			calls(custom("show", nil)), done)
		r.spec.ParallelToolCalls = true
		r.start().succeeds()
		Expect(r.results()[2]).To(ContainSubstring(`"last":"second"`))
	})
})

var _ = Describe("A guardrail", func() {
	under := func(spec string, turns ...script.Turn) *run {
		r := newRun(tree{}, turns...)
		r.gateway.state.policies = append(r.gateway.state.policies, []byte(`{"kind": "ClusterToolPolicy", "metadata": {"name": "c"}, "spec": `+spec+`}`))
		return r.start()
	}

	It("lowers the limits of a run that sets none", func() {
		under(`{"runs": {"limits": {"turns": 1}}}`, calls(write("out/a")), done).ends(v1alpha1.RunFailed, v1alpha1.ReasonTurnLimit)
	})

	It("in Audit leaves its verdict in the journal, and the call runs", func() {
		r := under(`{"enforcement": "Audit", "profile": "readonly"}`, calls(write("out/a")), done)
		r.succeeds()
		Expect(r.files()).To(HaveKey("out/a"))
		Expect(r.entries(journal.Verdict)).To(ConsistOf(HaveField("Audit", ConsistOf(HavePrefix("would be block: ClusterToolPolicy/c")))))
	})
})

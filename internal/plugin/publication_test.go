//go:build linux

package plugin_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// publish records a publication of one change, which a person approves.
func (r *recording) publish(change policy.TreeChange) *recording {
	r.turn++
	id, p := fmt.Sprint("publish.", r.turn), policy.Publication{Base: "main", Title: "Fix", Changes: []policy.TreeChange{change}}
	v := r.gate.JudgePublication(p)
	return r.add(journal.Entry{Type: journal.Call, Call: id, Tool: tool.Publish, Text: string(orPanic(json.Marshal(p.Arguments(nil))))}).
		add(journal.Entry{Type: journal.Verdict, Call: id, Tool: tool.Publish, Action: string(v.Action), Rule: v.Rule, Reason: v.Explain()}).
		add(journal.Entry{Type: journal.Approval, Call: id, Approval: id, Phase: string(v1alpha1.ApprovalApproved), DecidedBy: "ann"}).
		add(journal.Entry{Type: journal.Result, Call: id})
}

var _ = Describe("A publication", func() {
	const allowing = "{publishing: {action: allow}}"
	file := func(path string) policy.TreeChange { return policy.TreeChange{Path: path, Mode: "100644"} }

	It("is checked by its paths", func() {
		check := func(words ...string) outcome {
			return run(append([]string{"check", "-f", policyFile(allowing), tool.Publish}, words...)...)
		}
		Expect(check(`paths=["go.mod"]`)).To(ends(0, `^allow: ToolPolicy/p publishing.action\n$`, nothing))
		Expect(check(`paths=["go.mod", "a/AGENTS.md"]`)).To(ends(0, "^approve: ToolPolicy/p publishing.protected, for `a/AGENTS.md`", nothing))
		Expect(check("paths=a,b")).To(ends(2, nothing, "needs paths, a list"))
	})

	It("is replayed where the journal describes its changes", func() {
		recorded := recordUnder("{}").publish(file("a")).publish(file("AGENTS.md")).publish(policy.TreeChange{Path: "l", Mode: "120000", Target: "/"}).end()
		Expect(runWith(recorded, "replay", "-f", policyFile(allowing), "--journal", "-").Out).
			To(And(ContainSubstring("1 looser, 0 stricter, 1 unchanged, 1 not judged"), ContainSubstring("1 file into main: Fix")))
	})

	It("gets no suggested rule", func() {
		recorded := recordUnder("{}").publish(file("a")).publish(file("a")).publish(file("a")).end()
		Expect(runWith(recorded, "suggest", "-f", policyFile("{}"), "--journal", "-", "-o", "json").Out).To(And(HavePrefix("{"), Not(ContainSubstring(tool.Publish))))
	})
})

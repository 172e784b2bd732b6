//go:build linux

package agent_test

import (
	"fmt"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// noise is a command that prints bytes which do not compress.
func noise(size int) string { return "head -c " + strconv.Itoa(size) + " /dev/urandom" }

func notKept(path string, reason v1alpha1.NotKeptReason) OmegaMatcher {
	return And(HaveField("Path", path), HaveField("Reason", reason))
}

// lastTold returns the last message that the model was sent.
func (r *run) lastTold() string {
	requests := r.requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Text
}

var _ = Describe("What a run changes in a workspace without git", func() {
	seeded := func(files tree, turns ...script.Turn) *run {
		r := newRun(nil, turns...)
		r.spec.Workspace = &v1alpha1.Workspace{Files: files}
		r.gateway.state.policies = policyOf(`{profile: coding, gating: {default: allow}}`)
		return r
	}

	It("is kept and counted, and what it has not changed is not", func() {
		r := seeded(tree{"edited": "1\n", "same": "1\n", "touched": "1\n", "gone": "1\n", "tool": "1\n"},
			calls(bash("echo 2 >edited; touch touched; rm gone; chmod +x tool; mkdir -p new out; echo 3 | tee new/a >out/b")), done)
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"edited": "2\n", "tool": "1\n", "new/a": "3\n", "out/b": "3\n"}))
		Expect(finish.Changes).To(Equal(&v1alpha1.Changes{Files: 5, Deleted: []string{"gone"}}))
	})

	It("is kept across pods", func() {
		r := newRun(nil, calls(write("first")), calls(write("todo.md")), done).persistent(time.Hour)
		r.spec.Workspace = &v1alpha1.Workspace{Files: tree{"first": "1", "todo.md": "1", "same": "1"}}
		r.start().approve(1)
		r.asked(2)
		r.terminate()
		r.ends("", v1alpha1.ReasonPodLost)
		r.again().approve(2)
		outputs, _ := stored(r.succeeds())
		Expect(outputs).To(Equal(tree{"first": "x", "todo.md": "x"}))
	})

	It("does not include environments, caches, histories or volumes", func() {
		r := seeded(nil, calls(bash(`python3 -m venv --without-pip app; mkdir -p node_modules target data out/node_modules; git init -q
			echo x | tee app/main.py node_modules/a target/CACHEDIR.TAG data/a out/node_modules/a`)), done)
		r.spec.Workspace.Volumes = []v1alpha1.VolumeSource{{ClaimName: "data", Path: "data"}}
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"app/main.py": "x\n", "out/node_modules/a": "x\n"}))
		cache := v1alpha1.NotKeptCache
		Expect(finish.Changes.NotKept).To(ConsistOf(notKept(".git", cache), notKept("app", cache), notKept("node_modules", cache), notKept("target", cache)))
	})

	It("gets only the room that chosen paths leave, and does not fail the run", func() {
		r := seeded(nil, calls(bash(noise(5e6)+" >report; "+noise(4e6)+" >scratch; echo x >notes")), done)
		r.spec.Outputs = &v1alpha1.Outputs{Paths: []string{"report"}}
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect([]int{len(outputs), len(outputs["report"]), len(outputs["notes"])}).To(Equal([]int{2, 5e6, 2}))
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept("scratch", v1alpha1.NotKeptNotSelected)))
	})

	It("is only named if the list of paths is empty", func() {
		r := seeded(nil, calls(write("a")), done)
		r.spec.Outputs = &v1alpha1.Outputs{Paths: []string{}}
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect(outputs).To(BeEmpty())
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept("a", v1alpha1.NotKeptNotSelected)))
		Expect(r.requests()[0].System).To(ContainSubstring("the workspace is not kept"))
	})

	It("is fitted by its compressed size, file by file", func() {
		files := tree{}
		for i := range 3000 {
			files[fmt.Sprintf("out/%d/%d", i%100, i)] = "12345"
		}
		r := newRun(files, calls(bash(noise(8e6)+" >out/big; yes 1,2,3 | head -c 20000000 >out/rows.csv")), done, done)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsTooLarge)
		outputs, _ := stored(finish)
		Expect([]int{len(outputs), len(outputs["out/rows.csv"])}).To(Equal([]int{3001, 20_000_000}))
		Expect(finish.Changes.NotKept).To(HaveExactElements(notKept("out/big", v1alpha1.NotKeptTooLarge)))
	})

	It("fills the room with small files, and names a bounded number of the rest", func() {
		r := seeded(nil, calls(bash(noise(9e6)+" | split -b 10000 -a 3")), done, done)
		finish := r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsTooLarge)
		outputs, _ := stored(finish)
		Expect(len(outputs)).To(BeNumerically(">", 680))
		Expect(finish.Changes).To(And(HaveField("NotKept", HaveLen(v1alpha1.MaxListedChanges)), HaveField("NotKeptCount", int32(900-len(outputs)))))
	})

	It("stays out of the archive if the policy hides it, also from spec.outputs.paths", func() {
		r := newRun(tree{".env": "SECRET", "secrets": "-> vault", "vault/key": "SECRET", "private/deep/key": "SECRET", "a": "a"}, done)
		r.gateway.state.policies = policyOf(`{profile: coding, sandbox: {hidden: ["**/.env"]},
			gating: {default: allow, rules: [{tools: [read_file], action: block, inside: [secrets, private]}]}}`)
		r.spec.Outputs = &v1alpha1.Outputs{Paths: []string{"."}}
		finish := r.start().succeeds()
		outputs, _ := stored(finish)
		Expect(outputs).To(Equal(tree{"a": "a"}))
		hidden := v1alpha1.NotKeptHidden
		Expect(finish.Changes.NotKept).To(ConsistOf(notKept(".env", hidden), notKept("secrets", hidden), notKept("vault", hidden), notKept("private", hidden)))
	})

	Context("and cannot be kept", func() {
		lock := func(name string) script.Turn { return calls(bash("echo x >" + name + "; chmod 0 " + name)) }

		It("sends the answer back, so that the model can mend it", func() {
			r := seeded(nil, lock("a"), done, calls(bash("chmod 644 a")), done)
			outputs, _ := stored(r.start().succeeds())
			Expect(outputs).To(Equal(tree{"a": "x\n"}))
			Expect(r.entries(journal.Notice)).To(HaveExactElements(HaveField("Text", ContainSubstring(`"a" would be lost (a: permission denied)`))))
		})

		It("sends it back at most twice", func() {
			r := seeded(nil, lock("a"), done, lock("b"), done, lock("c"), done)
			Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored).Output).To(Equal("Done."))
			Expect(r.entries(journal.Notice)).To(HaveLen(2))
		})

		It("does not cost the answer of a run that has no turn left", func() {
			r := seeded(nil, lock("a"), done)
			r.spec.Limits.Turns = 2
			Expect(r.start().ends(v1alpha1.RunFailed, v1alpha1.ReasonOutputsNotStored).Output).To(Equal("Done."))
		})
	})
})

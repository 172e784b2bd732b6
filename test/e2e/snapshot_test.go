package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = Describe("The work so far", func() {
	It("is read while a run is parked, and stored on cancel though the model's Secret has gone", func() {
		r := newRun(write("out/a", "kept"), write("b", "x")).persistent(0).start()
		r.asks()
		r.hasNoPod(v1alpha1.ReasonParked)
		Expect(pluginPrints("logs", r.name)).To(ContainSubstring("out/a"))
		content, notice := pluginExits(0, "cp", r.name+":out/a", "-")
		Expect([]string{content, notice}).To(HaveExactElements("kept", ContainSubstring("work so far")))

		kubectl("delete", "secret", "llm")
		r.patch(`{"cancel":true}`)
		Expect(r.ends(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled).files()).To(Equal(map[string]string{"out/a": "kept"}))
		Expect(r.get().Status.Outputs.IsFinal()).To(BeTrue())
		Eventually(func() string { return kubectl("get", "configmaps", "-l", v1alpha1.RunLabel, "-o", "name") }).ShouldNot(ContainSubstring("-snap-"))
	})

	It("outlasts the agent of a run without persistence that has waited", func() {
		r := newRun(write("out/a", "kept"), write("b", "x")).start()
		r.asks()
		Eventually(r.get).WithTimeout(2 * time.Minute).ShouldNot(HaveField("Status.Outputs", BeNil()))
		r.killAgent()
		Eventually(r.state).Should(And(HaveField("Phase", v1alpha1.RunFailed), HaveField("Message", ContainSubstring("holds the work up to"))))
		Expect(r.files()).To(Equal(map[string]string{"out/a": "kept"}))
		Expect(r.get().Status.RecoveredJournal).NotTo(BeNil())
	})
})

package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("A model whose edit nobody can approve ends its run as not done, and its other work is kept", func() {
	r := newRun(write("a.txt", "x"), write("out/half.txt", "y"), call("report_not_done", args{"reason": "I may not edit a.txt."}))
	r.with(func(s *v1alpha1.AgentRunSpec) { s.Unattended = new(true) }).start().ends(v1alpha1.RunFailed, v1alpha1.ReasonNotDone)
	Expect(r.files()).To(Equal(map[string]string{"out/half.txt": "y"}))
	Expect(kubectl("get", "agentrun", r.name)).To(MatchRegexp(`(?s)CHANGED +UNANSWERED.*Failed +NotDone +\d+ +1 +1 .*I may not edit a\.txt\.`))
})

package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

var _ = It("ask_user is answered with kubectl patch, and with the plugin while the run is parked", pullRequestSpecs, func() {
	approver := boundUser("approver")
	r := newRun(
		call("ask_user", args{"question": "What is the service called?"}),
		call("ask_user", args{"question": "Which database?", "options": []string{"staging", "production"}}),
	).persistent(0).start()

	first := r.asks()
	Expect(first.Spec.Request.Question).To(HaveField("Text", "What is the service called?"))
	person{approver}.decides(first, `{"decision":"approve","comment":"billing"}`)

	Expect(r.asks().Spec.Request.Question).To(HaveField("Options", []string{"staging", "production"}))
	r.hasNoPod(v1alpha1.ReasonParked)
	pluginPrints("answer", r.name, "2", approver)
	Expect(r.succeeds().results()).To(HaveExactElements(HaveSuffix("billing"), HaveSuffix("production")))
})

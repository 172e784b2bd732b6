package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// curlAsAgent sends a request from a run's agent container with its token, as an agent gone bad could.
// It returns the body and then the status.
func curlAsAgent(r *run, arguments ...string) string {
	GinkgoHelper()
	// The API server drops the HTTP/2 connection of a client that it cannot authenticate, at times in mid-answer.
	const curl = `curl --http1.1 -sS -w ' %{http_code}' -H "Authorization: Bearer $(cat ` + podlayout.TokenFile + `)" "$@"`
	return kubectl(append([]string{"exec", r.pod(), "-c", "agent", "--", "bash", "-c", curl, "curl"}, arguments...)...)
}

func postToGateway(r *run, agentID, route, body string) string {
	GinkgoHelper()
	return curlAsAgent(r, "--cacert", podlayout.CAFile, "-H", gatewayrpc.AgentHeader+": "+agentID, "-d", body,
		"https://gatehouse."+systemNamespace+".svc:8443"+route)
}

var _ = Describe("A run's token", func() {
	It("reaches nothing of another run, and decides nothing, not even for its own", func() {
		mine := newRun(write("mine.txt", "x")).start()
		theirs := newRun(write("theirs.txt", "x")).with(func(s *v1alpha1.AgentRunSpec) { s.Prompt = "Their secret plan." }).start()
		myApproval, theirApproval := mine.asks(), theirs.asks()
		myID, theirID := mine.get().Status.AgentID, theirs.get().Status.AgentID
		ref := func(a *v1alpha1.Approval) string {
			return fmt.Sprintf(`{"number": 1, "uid": %q, "digest": %q, "run": %q, "decision": "approve"}`, a.UID, a.Spec.Request.ArgumentsDigest, a.Spec.Request.Run)
		}

		By("asking the gateway for the other run")
		Expect(postToGateway(mine, myID, gatewayrpc.RouteSync, `{"run": "`+theirs.name+`"}`)).
			To(And(ContainSubstring(mine.name), Not(ContainSubstring("secret plan")), HaveSuffix(" 200")))
		Expect(postToGateway(mine, theirID, gatewayrpc.RouteSync, `{}`)).To(HaveSuffix(" 410"))
		Expect(postToGateway(mine, theirID, gatewayrpc.RouteFinish, `{"phase": "Failed", "reason": "Forged"}`)).To(HaveSuffix(" 410"))
		Expect(postToGateway(mine, myID, gatewayrpc.RouteClaim, ref(theirApproval))).To(HaveSuffix(" 422"))

		By("claiming its own undecided Approval")
		Expect(postToGateway(mine, myID, gatewayrpc.RouteClaim, ref(myApproval))).To(ContainSubstring(`"phase":"Pending"`))

		By("going to the API server")
		for _, a := range []*v1alpha1.Approval{myApproval, theirApproval} {
			Expect(curlAsAgent(mine, "--insecure", "-X", "PATCH", "-H", "Content-Type: application/merge-patch+json", "-d", `{"spec":{"decision":"approve"}}`,
				"https://kubernetes.default.svc/apis/gatehouse.dev/v1alpha1/namespaces/"+namespace+"/approvals/"+a.Name)).To(HaveSuffix(" 401"))
		}

		Expect(mine.asks().Status).To(HaveField("ClaimedBy", BeEmpty()))
		Expect(theirs.asks().Status).To(HaveField("ClaimedBy", BeEmpty()))
	})

	It("is, like the API key, in the agent container only", func() {
		r := newRun(write("a.txt", "x")).start()
		r.asks()
		const search = `env; cat /etc/gatehouse/* /var/run/secrets/*/*/* /workspace/* 2>&1; true`
		Expect(kubectl("exec", r.pod(), "-c", "agent", "--", "bash", "-c", search)).To(And(ContainSubstring(apiKey), ContainSubstring("eyJ")))
		Expect(kubectl("exec", r.pod(), "-c", "toolbox", "--", "bash", "-c", search)).NotTo(Or(ContainSubstring(apiKey), ContainSubstring("eyJ")))
	})
})

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

var _ = Describe("The network", func() {
	It("is open to the hosts of the policy only, with their credentials and on the record", func() {
		const token = "token-that-tools-never-see"
		kubectl("apply", "-f", "testdata/network/server.yaml")
		createSecret("site", "token", token)
		createSecret("late", "token", token)
		serviceIP := kubectl("get", "service", "open", "-o", "jsonpath={.spec.clusterIP}")
		named := strings.NewReplacer("DOMAIN", namespace+".svc.cluster.local").Replace
		policy := func(more string) string {
			return named(`{profile: full, gating: {default: allow}, network: {allow: [` + more + `
			  {host: open.DOMAIN, ports: [8080]},
			  {host: vault.DOMAIN, ports: [8080], credential: {secretRef: {name: site, key: token}}},
			  {host: gated.DOMAIN, ports: [8080], credential: {secretRef: {name: site, key: token}, approvedOnly: true}},
			  {host: "*.DOMAIN", ports: [8080]}]}}`)
		}
		sh := func(command string) script.Call { return shell(named(command)) }
		fetch := func(url string) script.Call { return call("fetch_url", args{"url": named(url)}) }
		arrived := fmt.Sprintf(`got Bearer \*+ %x`, sha256.Sum256([]byte("Bearer "+token)))

		steps := []struct {
			call   script.Call
			answer string
		}{
			// A Service takes a moment to follow its pod.
			{sh("curl -fsS --retry 20 --retry-delay 1 http://open.DOMAIN:8080"), "<h1>Welcome"},
			{sh("git clone -q http://open.DOMAIN:8080/repo.git /tmp/r && cat /tmp/r/README"), "cloned-words"},
			{sh("curl -sS http://open." + namespace + ":8080"), "Gatehouse: open.*network.allow"},
			{sh("curl -sS http://open.DOMAIN:8081"), "Gatehouse: open.*network.allow"},
			{sh("curl -sS --noproxy '*' -m 5 http://" + serviceIP + ":8080"), `curl: \(7\)`},
			{sh("curl -sS http://unnamed.DOMAIN:8080"), "a wildcard does not reach"},
			{sh("curl -fsS --retry 20 --retry-delay 1 http://vault.DOMAIN:8080/echo; env; grep -rs token-that /etc/gatehouse /run /tmp"), arrived},
			// curl trusts the run's CA, and so gets to read that this server has no TLS.
			{sh("curl -sS https://vault.DOMAIN:8080"), "Gatehouse: asking vault"},
			{sh("curl -fsS --retry 20 --retry-delay 1 http://gated.DOMAIN:8080/echo"), "got nothing"},
			{call("run_command", args{"command": named("curl -sS http://gated.DOMAIN:8080/echo"), "escalate": true}), arrived},
			{sh("curl -sS http://gated.DOMAIN:8080/echo"), "got nothing"},
			{fetch("http://open.DOMAIN:8080"), "(?s)Status: 200.*# Welcome"},
			{fetch("http://unnamed.DOMAIN:8080"), "a wildcard does not reach"},
			{sh("for _ in $(seq 100); do curl -sS http://unnamed.DOMAIN:8080/echo | grep -v wildcard && break; sleep .2; done"), "credential .* is not available"},
		}
		var calls []script.Call
		for _, step := range steps {
			calls = append(calls, step.call)
		}
		kubectl("wait", "pod/server", "--for=condition=Ready", "--timeout=90s")
		r := newRun(calls...).under(policy("")).start()
		approve(r.asks())
		Eventually(func() int { return len(r.results()) }).Should(BeNumerically(">=", len(steps)-1))
		r.under(policy(`{host: unnamed.DOMAIN, ports: [8080], credential: {secretRef: {name: late, key: token}}},`))

		results := r.succeeds().results()
		Expect(results).To(HaveLen(len(steps)))
		for i, step := range steps {
			Expect(results[i]).To(MatchRegexp(step.answer), "%v", step.call.Args)
		}
		entries := r.journal()
		Expect(toYAML(results) + toYAML(entries)).NotTo(ContainSubstring(token))

		links := map[string][]journal.Link{}
		for _, entry := range entries {
			if entry.Type == journal.Connection {
				links[entry.Call] = append(links[entry.Call], *entry.Connection)
			}
		}
		for i, step := range steps {
			made := links[fmt.Sprintf("%d.1", i+1)]
			unrecorded := len(made) == 0
			Expect(unrecorded).To(Equal(strings.Contains(fmt.Sprint(step.call.Args), "--noproxy")), "%v", step.call.Args)
		}
		Expect(links["2.1"]).To(HaveEach(And(HaveField("Host", named("open.DOMAIN")), HaveField("Address", serviceIP), HaveField("Received", Not(BeZero())))))
		Expect(links["3.1"]).To(ConsistOf(HaveField("Refused", ContainSubstring("network.allow"))))
		Expect(links["10.1"]).To(ConsistOf(HaveField("Credential", true)))
		Expect(links["11.1"]).To(ConsistOf(HaveField("Credential", false)))
	})
})

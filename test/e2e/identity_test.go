package e2e_test

import (
	"path"
	"regexp"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

var _ = Describe("A workload identity", Serial, func() {
	const (
		audience = "sts.amazonaws.com"
		host     = "bedrock-mantle.us-east-1.api.aws"
		bedrock  = `{name: "bedrock:m", baseURL: "https://` + host + `",
		  identity: {serviceAccountName: models, aws: {roleARN: "arn:aws:iam::123456789012:role/agents"}}}`
		// A token's header and its claims are both JSON in base64.
		anyToken = `eyJ[\w-]+\.eyJ`
	)
	tokenFile := path.Join(podlayout.IdentityDir, podlayout.IdentityToken(audience))

	It("is a token for the cloud alone, in the agent container alone", func() {
		By("making a server of ours, which logs and refuses each CONNECT, the only way to a cloud")
		kubectl("apply", "-f", "testdata/network/server.yaml")
		kubectl("wait", "pod/server", "--for=condition=Ready", "--timeout=90s")
		proxy := "http://" + kubectl("get", "pod", "server", "-o", "jsonpath={.status.podIP}") + ":8080"
		reconfigure("outbound.proxy="+proxy, "outbound.noProxy=."+modelNamespace)

		r := newRun(
			shell("cat "+tokenFile),
			call("read_file", args{"path": tokenFile}),
			shell("env; cat /proc/*/environ /proc/*/root"+tokenFile+" | tr -d '\\0'; grep -rs eyJ /etc/gatehouse /run /var/run /tmp; echo SEARCHED"),
			write("a.txt", "x"),
		).under("{" + codingRules + "}").with(func(s *v1alpha1.AgentRunSpec) {
			s.Model, s.FallbackModels = v1alpha1.Model{}, []v1alpha1.Model{s.Model}
			Expect(yaml.UnmarshalStrict([]byte(bedrock), &s.Model)).To(Succeed())
		})
		// The run must be deleted before the proxy setting is rolled back.
		DeferCleanup(func() { kubectl("delete", "agentrun", r.name, "--ignore-not-found") })

		By("waiting for the ServiceAccount, and for its consent")
		r.start().stalls(v1alpha1.ReasonServiceAccountNotFound, "models")
		kubectl("create", "serviceaccount", "models")
		kubectl("create", "rolebinding", "models", "--clusterrole=view", "--serviceaccount="+namespace+":models")
		r.stalls(v1alpha1.ReasonServiceAccountNotAllowed, "models")
		kubectl("annotate", "serviceaccount", "models", v1alpha1.ModelHostsAnnotation+"="+host)
		approval := r.asks()
		inContainer := func(name, command string) string {
			GinkgoHelper()
			return kubectl("exec", r.pod(), "-c", name, "--", "bash", "-c", command)
		}

		By("reading the token in the agent container")
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(inContainer("agent", "cat "+tokenFile), &claims)
		Expect(err).NotTo(HaveOccurred())
		Expect(claims.Audience).To(ConsistOf(audience))
		Expect(claims.Subject).To(Equal("system:serviceaccount:" + namespace + ":models"))

		By("taking each of the pod's tokens to the API server")
		for _, file := range []string{tokenFile, podlayout.TokenFile} {
			Expect(inContainer("agent", `curl --http1.1 --noproxy '*' --insecure -sS -w ' %{http_code}' -H "Authorization: Bearer $(cat `+file+`)" `+
				"https://kubernetes.default.svc/api/v1/namespaces/"+namespace+"/pods")).To(HaveSuffix(" 401"))
		}
		Expect(inContainer("agent", "ls /var/run/secrets 2>&1; true")).To(ContainSubstring("No such file"))

		By("looking for it in the toolbox's container, and with tools")
		Expect(inContainer("toolbox", "env; grep -Rs eyJ /etc/gatehouse /run /var/run; true")).NotTo(MatchRegexp(anyToken))
		approve(approval)
		results := r.succeeds().results()
		Expect(results[0]).To(MatchRegexp("No such file|Permission denied"))
		Expect(results[1]).To(ContainSubstring("workspace"))
		Expect(results[2]).To(ContainSubstring("SEARCHED"))
		Expect(strings.Join(results, "\n") + toYAML(r.journal()) + toYAML(r.get().Status)).NotTo(MatchRegexp(anyToken))

		By("seeing that the agent tried to sign in at AWS, and nowhere else")
		asked := regexp.MustCompile(`"CONNECT \S+`).FindAllString(kubectl("logs", "server"), -1)
		Expect(asked).To(HaveEach(`"CONNECT sts.us-east-1.amazonaws.com:443`))
	})
})

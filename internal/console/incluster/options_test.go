package incluster_test

import (
	"io"
	"log/slog"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/console/incluster"
	"gatehouse.dev/gatehouse/internal/console/signin"
)

func parse(args ...string) (incluster.Options, error) {
	required := []string{"--url=" + site, "--oidc-issuer=https://127.0.0.1/", "--oidc-client-id=" + clientID}
	return incluster.Parse(append(required, args...), io.Discard)
}

var _ = Describe("The command line", func() {
	It("keeps the provider's names apart from the cluster's by default", func() {
		Expect(parse()).To(And(
			HaveField("Mapping", signin.Mapping{UsernameClaim: "email", UsernamePrefix: "oidc:", GroupsClaim: "groups", GroupsPrefix: "oidc:"}),
			HaveField("Provider.Issuer", "https://127.0.0.1/"), HaveField("SessionLifetime", 8*time.Hour)))
	})

	It("takes lists with spaces", func() {
		Expect(parse("--namespaces=a, b,", "--oidc-scopes=openid groups", "--allowed-groups=oidc:Team leads, oidc:b")).To(And(
			HaveField("Namespaces", []string{"a", "b"}), HaveField("Provider.Scopes", []string{"openid", "groups"}),
			HaveField("Mapping.AllowedGroups", []string{"oidc:Team leads", "oidc:b"})))
	})

	DescribeTable("spells the URL as a browser does", func(typed, want string) {
		Expect(parse("--url=" + typed)).To(HaveField("Origin.String()", want))
	},
		Entry(nil, "HTTPS://Console.Test:443/", "https://console.test"),
		Entry(nil, "https://console.test:", "https://console.test"),
		Entry(nil, "https://console.test:80", "https://console.test:80"),
		Entry(nil, "http://LocalHost:80", "http://localhost"),
		Entry(nil, "http://[::1]:8080/", "http://[::1]:8080"),
		Entry(nil, "http://[::1]", "http://[::1]"),
	)

	DescribeTable("is refused", func(arg, cause string) {
		_, err := parse(arg)
		Expect(err).To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "--url=", "not a URL"),
		Entry(nil, "--url=console.test", "not a URL"),
		Entry(nil, "--url=http://console.test", "use https"),
		Entry(nil, "--url=http://127.0.0.1.console.test", "use https"),
		Entry(nil, "--url=https://console.test/gatehouse", "has a path"),
		Entry(nil, "--url=https://console.test/?a", "a query"),
		Entry(nil, "--url=https://console.test:70000", "65535"),
		Entry(nil, "--url=https://bücher.test", "xn--"),
		Entry(nil, "--oidc-issuer=http://provider.test", "use https"),
		Entry(nil, "--oidc-client-id=", "--oidc-client-id is empty"),
		Entry(nil, "--session-lifetime=0s", "positive"),
		Entry(nil, "--namespaces=a,B", `"B"`),
		Entry(nil, "--username-claim=", "--username-claim is empty"),
		Entry(nil, "--username-prefix=system:", "keeps for itself"),
		Entry(nil, "--groups-prefix= a:", "a space"),
		Entry(nil, "--allowed-groups=leads", `write "oidc:leads"`),
		Entry(nil, "--allowed-groups=system:masters", "keeps for itself"),
		Entry(nil, "--allowed-groups=,", "names no group"),
		Entry(nil, "serve", "no arguments"),
	)

	DescribeTable("names a file that cannot be used", func(ctx SpecContext, flag, content, cause string) {
		options, err := parse("--kubeconfig="+kubeconfig("http://127.0.0.1"), "--listen=127.0.0.1:0", "--health-listen=127.0.0.1:0", flag+"="+file(content))
		Expect(err).NotTo(HaveOccurred())
		Expect(incluster.Run(ctx, options, slog.New(slog.DiscardHandler))).To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "--oidc-client-secret-file", "\n", "is empty"),
		Entry(nil, "--oidc-ca-file", "text", "no certificate"),
	)
})

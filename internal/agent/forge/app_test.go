package forge_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/forge/forgetest"
)

var _ = Describe("A GitHub App", func() {
	var (
		server *forgetest.Server
		values secret
		config forge.Config
	)
	minted := func() (tokens []forgetest.Minted) {
		server.With(func(s *forgetest.State) { tokens = s.Minted })
		return tokens
	}
	find := func(ctx context.Context) error { return errorOf(must(forge.New(config)).Find(ctx, branch)) }
	BeforeEach(func() {
		server = forgetest.GitHub(&appKey().PublicKey)
		key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
		values = secret{"appID": forgetest.AppID + "\n", "installationID": forgetest.InstallationID + "\r\n", "privateKey": string(key)}
		config = configOf(v1alpha1.ForgeGitHub, server.URL, server.Transport, values)
	})

	It("mints one token, on first use, for one repository and two rights", func(ctx context.Context) {
		client := must(forge.New(config))
		Expect(minted()).To(BeEmpty())
		username, password, err := client.GitCredential(ctx)
		Expect(err).To(Succeed())
		Expect(username).To(Equal("x-access-token"))
		Expect(client.Find(ctx, branch)).To(BeEmpty())
		Expect(minted()).To(HaveExactElements(forgetest.Minted{
			Token: password, Repositories: []string{"shop"}, Rights: map[string]string{"contents": "write", "pull_requests": "write"},
		}))
	})

	It("mints another when that is about to expire", func(ctx context.Context) {
		server.With(func(s *forgetest.State) { s.ShortTokens = true })
		client := must(forge.New(config))
		must(client.Find(ctx, branch))
		must(client.Find(ctx, branch))
		Expect(minted()).To(HaveLen(2))
	})

	It("asks for the right to workflows if the change edits one", func(ctx context.Context) {
		config.ChangesWorkflows = true
		Expect(find(ctx)).To(failWith(forge.CredentialRefused, "to its workflows"))
		server.With(func(s *forgetest.State) { s.AppRights["workflows"] = "write" })
		Expect(find(ctx)).To(Succeed())
		Expect(minted()[0].Rights).To(HaveKeyWithValue("workflows", "write"))
	})

	It("says that it is not installed on the repository", func(ctx context.Context) {
		config.RepositoryURL = strings.Replace(server.URL, "shop", "bank", 1)
		Expect(find(ctx)).To(failWith(forge.CredentialRefused, "installed on the repository"))
	})

	It("says that a repository has no drafts", func(ctx context.Context) {
		server.With(func(s *forgetest.State) { s.NoDrafts, s.Branches[branch] = true, "c0ffee" })
		Expect(errorOf(must(forge.New(config)).Create(ctx, forge.Proposal{Base: "main", Branch: branch, Title: "T", Draft: true}))).
			To(failWith(forge.Refused, "remove outputs.pullRequest.draft"))
	})

	DescribeTable("takes its key", func(ctx context.Context, save func(string) string) {
		values["privateKey"] = save(values["privateKey"])
		Expect(find(ctx)).To(Succeed())
	},
		Entry("in PKCS #8", func(string) string {
			return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(appKey()))}))
		}),
		Entry("from Windows", func(key string) string { return "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n") }),
		Entry("from an environment file", func(key string) string { return strings.ReplaceAll(key, "\n", `\n`) }),
		Entry("indented", func(key string) string { return strings.ReplaceAll(key, "\n", "\n  ") }),
	)

	DescribeTable("is refused by GitHub", func(ctx context.Context, key string) {
		values[key] = "99"
		Expect(find(ctx)).To(failWith(forge.CredentialRefused, "check appID, installationID and privateKey"))
	}, Entry(nil, "appID"), Entry(nil, "installationID"))

	DescribeTable("names the key that is wrong", func(key, value, phrase string) {
		values[key] = value
		Expect(errorOf(forge.New(config))).To(failWith(forge.CredentialRefused, phrase))
	},
		Entry(nil, "appID", "Iv1.abc", "not its client ID"),
		Entry(nil, "installationID", "", "lacks the key installationID"),
		Entry(nil, "privateKey", "key.pem", "not an RSA key"),
		Entry(nil, "token", "abc", "both a token and"),
	)
})

package signin

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestSignIn(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Sign-in")
}

func parse(document string) (c claims) {
	Expect(json.Unmarshal([]byte(document), &c)).To(Succeed())
	return c
}

var _ = Describe("A person's claims", func() {
	var (
		byEmail  = Mapping{UsernameClaim: "email", UsernamePrefix: "oidc:", GroupsClaim: "groups", GroupsPrefix: "oidc:"}
		bare     = Mapping{UsernameClaim: "sub", GroupsClaim: "groups"}
		prefixed = Mapping{UsernameClaim: "sub", UsernamePrefix: "u:", GroupsClaim: "groups", GroupsPrefix: "g:"}
		narrow   = Mapping{UsernameClaim: "sub", GroupsClaim: "groups", GroupsPrefix: "g:", AllowedGroups: []string{"g:leads"}}
		halfway  = Mapping{UsernameClaim: "sub", UsernamePrefix: "sys", GroupsClaim: "groups", GroupsPrefix: "system"}
	)

	DescribeTable("name a user and groups", func(m Mapping, document, user string, groups ...string) {
		Expect(m.Validate()).To(Succeed())
		person, err := m.identity(parse(document))
		Expect(err).NotTo(HaveOccurred())
		Expect(person.UserName).To(Equal(user))
		Expect(person.Groups).To(HaveExactElements(groups))
	},
		Entry("with prefixes", byEmail, `{"email": "a@b.c", "email_verified": true, "groups": ["y", "x", "y"]}`, "oidc:a@b.c", "oidc:x", "oidc:y"),
		Entry("as they are", bare, `{"sub": "Zoë", "groups": ["Domain Users", "cn=a,dc=b"]}`, "Zoë", "Domain Users", "cn=a,dc=b"),
		Entry("with one group as a string", prefixed, `{"sub": "a", "groups": "x"}`, "u:a", "g:x"),
		Entry("with no groups", bare, `{"sub": "a", "groups": null}`, "a"),
		Entry("with groups turned off", Mapping{UsernameClaim: "sub"}, `{"sub": "a", "": ["x"], "groups": ["x"]}`, "a"),
		Entry("with only the allowed groups", narrow, `{"sub": "a", "groups": ["leads", "Leads", "leads ", "g:leads", ""]}`, "a", "g:leads"),
		Entry("with an unverified address that is not the name", bare, `{"sub": "a", "email_verified": false}`, "a"),
	)

	DescribeTable("are refused", func(m Mapping, document, cause string) {
		person, err := m.identity(parse(document))
		Expect(err).To(MatchError(ContainSubstring(cause)))
		Expect(person).To(Equal(rest.ImpersonationConfig{}))
	},
		Entry(nil, byEmail, `{"sub": "a"}`, `no claim "email"`),
		Entry(nil, byEmail, `{"email": "a@b.c", "email_verified": false}`, "is not verified"),
		Entry(nil, byEmail, `{"email": "a@b.c"}`, `no claim "email_verified"`),
		Entry(nil, byEmail, `{"email": "a@b.c", "email_verified": "true"}`, "not a boolean"),
		Entry(nil, bare, `{"sub": 7}`, "not a string"),
		Entry(nil, bare, `{"sub": ["a"]}`, "not a string"),
		Entry(nil, bare, `{"sub": ""}`, "is empty"),
		Entry(nil, prefixed, `{"sub": ""}`, "is empty"),
		Entry(nil, bare, `{"sub": " \t"}`, "is empty"),
		Entry(nil, bare, `{"sub": "system:admin"}`, "keeps for itself"),
		Entry(nil, prefixed, `{"sub": "system:admin"}`, "keeps for itself"),
		Entry(nil, bare, `{"sub": " SYSTEM:admin"}`, "keeps for itself"),
		Entry(nil, halfway, `{"sub": "tem:admin"}`, "keeps for itself"),
		Entry(nil, prefixed, `{"sub": "admin "}`, "a space"),
		Entry(nil, bare, `{"sub": "a\r\nImpersonate-Group: x"}`, "control character"),
		Entry(nil, bare, `{"sub": "\u200bsystem:admin"}`, "control character"),
		Entry(nil, bare, `{"sub": "a\ud800"}`, "cannot be shown"),
		Entry(nil, bare, `{"sub": "a", "groups": ["x", "system:masters"]}`, "keeps for itself"),
		Entry(nil, prefixed, `{"sub": "a", "groups": "System:masters"}`, "keeps for itself"),
		Entry(nil, narrow, `{"sub": "a", "groups": ["system:masters"]}`, "keeps for itself"),
		Entry(nil, bare, `{"sub": "a", "groups": ["\tsystem:masters"]}`, "keeps for itself"),
		Entry(nil, halfway, `{"sub": "a", "groups": [":masters"]}`, "keeps for itself"),
		Entry(nil, bare, `{"sub": "a", "groups": ["x\u0000"]}`, "control character"),
		Entry(nil, prefixed, `{"sub": "a", "groups": [""]}`, "is empty"),
		Entry(nil, bare, `{"sub": "a", "groups": ["x", 1]}`, "list of strings"),
		Entry(nil, bare, `{"sub": "a", "groups": {"x": true}}`, "list of strings"),
	)

	DescribeTable("are completed from user info", func(token, info, want string) {
		c := parse(token)
		byEmail.complete(c, parse(info))
		Expect(json.Marshal(c)).To(MatchJSON(want))
	},
		Entry("but never overruled", `{"email": "a", "email_verified": false, "groups": []}`, `{"email": "b", "email_verified": true, "groups": ["x"]}`,
			`{"email": "a", "email_verified": false, "groups": []}`),
		Entry("with the address that was verified", `{"email": "a"}`, `{"email": "b", "email_verified": true, "groups": ["x"]}`,
			`{"email": "b", "email_verified": true, "groups": ["x"]}`),
		Entry("but not with the verification of an unknown address", `{"email": "a", "groups": []}`, `{"email_verified": true}`, `{"email": "a", "groups": []}`),
	)
})

var _ = DescribeTable("After sign-in, a person stays on the site", func(target, want string) {
	Expect(localPath(target)).To(Equal(want))
},
	Entry(nil, `/runs?q=//a\b`, `/runs?q=//a\b`),
	Entry(nil, "//other.test/", "/"),
	Entry(nil, `/\other.test`, "/"),
	Entry(nil, "/\t/other.test", "/"),
	Entry(nil, "https://other.test/", "/"),
	Entry(nil, "", "/"),
)

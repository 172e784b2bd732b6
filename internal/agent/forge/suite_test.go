package forge_test

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"net/http"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/forge/giteatest"
)

func TestForge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Forge")
}

var realGitea *giteatest.Server

var _ = BeforeSuite(func() { realGitea = giteatest.Start() })

var appKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

func errorOf[T any](_ T, err error) error { return err }

type secret = map[string]string

func configOf(kind v1alpha1.Forge, url string, transport http.RoundTripper, values secret) forge.Config {
	return forge.Config{
		Spec:          v1alpha1.PullRequest{Forge: kind, SecretRef: v1alpha1.SecretReference{Name: "forge"}},
		RepositoryURL: url, Transport: transport, Secret: func(key string) string { return values[key] },
	}
}

// failWith matches a *forge.Error of a kind, whose text has a phrase.
func failWith(kind forge.Kind, phrase string) types.GomegaMatcher {
	return And(MatchError(ContainSubstring(phrase)), WithTransform(func(err error) *forge.Error {
		e, _ := errors.AsType[*forge.Error](err)
		return e
	}, HaveField("Kind", kind)))
}

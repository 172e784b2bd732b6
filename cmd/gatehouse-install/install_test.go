package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestInstaller(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Installer")
}

func write(path, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o755)).To(Succeed())
}

// randomImage returns an OCI archive, and the digest of the image in it.
func randomImage() (archive, digest string) {
	GinkgoHelper()
	index, err := random.Index(64, 1, 2)
	Expect(err).NotTo(HaveOccurred())
	dir, err := layout.Write(GinkgoT().TempDir(), empty.Index)
	Expect(err).NotTo(HaveOccurred())
	Expect(dir.AppendIndex(index)).To(Succeed())
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	Expect(w.AddFS(os.DirFS(string(dir)))).To(Succeed())
	Expect(w.Close()).To(Succeed())
	hash, err := index.Digest()
	Expect(err).NotTo(HaveOccurred())
	return packed.String(), hash.String()
}

// packagedChart returns an archive with the chart's files, laid out as helm package does.
func packagedChart() string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir+"/gatehouse/platforms", os.DirFS("../../charts/gatehouse/platforms"))).To(Succeed())
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	Expect(w.AddFS(os.DirFS(dir))).To(Succeed())
	Expect(errors.Join(w.Close(), zipped.Close())).To(Succeed())
	return packed.String()
}

// echoHelm prints its arguments, and the content of its values files.
const echoHelm = `#!/bin/sh
echo "$@"
while [ $# -gt 0 ]; do
  [ "$1" != --values ] || cat "$2"
  shift
done
`

var _ = Describe("The installer", func() {
	var dir, host, digest string
	var publicPulls atomic.Bool
	var advice strings.Builder
	var server *httptest.Server

	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		publicPulls.Store(false)
		advice.Reset()
		var image, sums string
		image, digest = randomImage()
		for name, content := range map[string]string{
			"images/manager.tar": image, "images/agent.tar": image, "gatehouse-1.2.3.tgz": packagedChart(),
			"install.yaml": "image: gatehouse.local/agent:1.2.3\n",
		} {
			write(filepath.Join(dir, name), content)
			sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
		}
		write(dir+"/SHA256SUMS", sums)

		images := registry.New(registry.Logger(log.New(GinkgoWriter, "", 0)))
		server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			public := publicPulls.Load() && r.Method == http.MethodHead
			if user, password, _ := r.BasicAuth(); !public && (user != "alice" || password != "secret") {
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			images.ServeHTTP(w, r)
		}))
		DeferCleanup(server.Close)
		host = server.Listener.Addr().String()
		write(dir+"/config.json", fmt.Sprintf(`{"auths": {%q: {"username": "alice", "password": "secret"}}}`, host))
		GinkgoT().Setenv("DOCKER_CONFIG", dir)
		GinkgoT().Setenv("HELM", dir+"/absent")
	})

	install := func(args ...string) (string, error) {
		var out strings.Builder
		cmd := newInstaller()
		cmd.SetOut(&out)
		cmd.SetErr(io.MultiWriter(GinkgoWriter, &advice))
		cmd.SetArgs(append([]string{"--from", dir, "--registry", host + "/team/"}, args...))
		err := cmd.Execute()
		return out.String(), err
	}

	It("pushes with the credentials of docker login, and names the image by its digest", func() {
		Expect(install("--print")).To(Equal("image: " + host + "/team/agent:1.2.3@" + digest + "\n"))
	})

	It("says how the nodes get to pull from a private registry", func() {
		Expect(install("--print")).Error().NotTo(HaveOccurred())
		Expect(advice.String()).To(And(ContainSubstring("docker-registry registry --docker-server "+host+" "), ContainSubstring("--pull-secret registry")))
	})

	It("asks for no pull Secret if anyone may pull", func() {
		publicPulls.Store(true)
		Expect(install("--print")).Error().NotTo(HaveOccurred())
		Expect(advice.String()).NotTo(ContainSubstring("Secret"))
	})

	It("gives Helm the pull Secret and a platform's values, ahead of the user's own", func() {
		write(dir+"/helm", echoHelm)
		GinkgoT().Setenv("HELM", dir+"/helm")
		Expect(install("--platform", "gke-autopilot", "--pull-secret", "ours", "--", "-f", "own.yaml")).To(And(
			MatchRegexp(`--values \S+/gke-autopilot.yaml .*imagePullSecrets\[0\].name=ours .*-f own.yaml\n`), ContainSubstring("landlockOnly: true")))
		Expect(advice.String()).To(And(ContainSubstring("each namespace that has runs"), ContainSubstring("docker-registry ours ")))
	})

	It("says how to log in", func() {
		write(dir+"/config.json", "{}")
		Expect(install("--print")).Error().To(MatchError(ContainSubstring("docker login " + host)))
	})

	It("says when the registry does not answer", func() {
		server.Close()
		Expect(install("--print")).Error().To(MatchError(ContainSubstring("Check the registry's address")))
	})

	It("refuses a damaged copy", func() {
		write(dir+"/images/manager.tar", "half")
		Expect(install("--print")).Error().To(MatchError(ContainSubstring("manager.tar does not match SHA256SUMS")))
	})

	DescribeTable("names what is wrong with its arguments",
		func(want string, args ...string) {
			Expect(install(args...)).Error().To(MatchError(ContainSubstring(want)))
		},
		Entry("no registry", "name a registry", "--registry="),
		Entry("no host", "is not a registry", "--registry=team"),
		Entry("a URL", "is not a registry", "--registry=http://127.0.0.1:1/team"),
		Entry("a tag", "is not a registry", "--registry=127.0.0.1:1/team:v1"),
		Entry("a stray word", "is not a flag", "team"),
		Entry("no release", "is not a release", "--from=absent"),
		Entry("no Helm", "needs Helm"),
		Entry("a platform that has no values", "choose from gke-autopilot, openshift,", "--platform=aks"),
		Entry("a pull Secret that is no name", "give the name of a Secret", "--pull-secret=a,b=c"),
		Entry("a pull Secret for --print", "default names", "--print", "--pull-secret=registry"),
		Entry("a namespace for --print", "default names", "--print", "-n", "other"),
		Entry("a cluster among Helm's flags", "comes after --", "--", "--kube-context=other"),
	)
})

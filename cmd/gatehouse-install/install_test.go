package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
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

var _ = Describe("The installer", func() {
	var dir, host, digest string
	var server *httptest.Server

	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		var image, sums string
		image, digest = randomImage()
		for name, content := range map[string]string{
			"images/manager.tar": image, "images/agent.tar": image, "gatehouse-1.2.3.tgz": "a chart",
			"install.yaml": "image: gatehouse.local/agent:1.2.3\n",
		} {
			write(filepath.Join(dir, name), content)
			sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
		}
		write(dir+"/SHA256SUMS", sums)

		images := registry.New(registry.Logger(log.New(GinkgoWriter, "", 0)))
		server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "alice" || password != "secret" {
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
		cmd.SetErr(GinkgoWriter)
		cmd.SetArgs(append([]string{"--from", dir, "--registry", host + "/team/"}, args...))
		err := cmd.Execute()
		return out.String(), err
	}

	It("pushes with the credentials of docker login, and names the image by its digest", func() {
		Expect(install("--print")).To(Equal("image: " + host + "/team/agent:1.2.3@" + digest + "\n"))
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
		Entry("a namespace for --print", "default names", "--print", "-n", "other"),
		Entry("a cluster among Helm's flags", "comes after --", "--", "--kube-context=other"),
	)
})

//go:build linux

// Package gittest serves real git repositories to tests, on loopback.
package gittest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi" //nolint:gosec // git http-backend is a CGI program, and only tests run it.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

// Host is the name of Serve's servers. Git LFS would skip the proxy for 127.0.0.1, or for localhost in lower case.
const Host = "Localhost"

// Git runs git in dir, with no configuration but an identity and Git LFS, and returns what it prints.
func Git(dir string, args ...string) string {
	ginkgo.GinkgoHelper()
	options := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "filter.lfs.process=git-lfs filter-process"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	gomega.Expect(err).To(gomega.Succeed(), "git %s: %s", args, out)
	return strings.TrimSpace(string(out))
}

// Origin is a repository behind an HTTPS server.
type Origin struct {
	// Dir is its working tree.
	Dir string
	URL string
	// Authority is the server's certificate, as PEM.
	Authority string

	server string
	routes *http.ServeMux
}

// Serve commits files on the branch main, and serves them. guard sees each request first, and may answer it.
func Serve(files sandboxtest.Tree, guard func(http.ResponseWriter, *http.Request) (pass bool)) Origin {
	ginkgo.GinkgoHelper()
	return ServeAs(Host, files, guard)
}

// ServeAs is Serve for a server of another name. The test must resolve that name to loopback.
func ServeAs(host string, files sandboxtest.Tree, guard func(http.ResponseWriter, *http.Request) (pass bool)) Origin {
	ginkgo.GinkgoHelper()
	return Listen(host, guard).Beside("app", files)
}

// Listen starts a server with no repository. Beside adds one.
func Listen(host string, guard func(http.ResponseWriter, *http.Request) (pass bool)) Origin {
	ginkgo.GinkgoHelper()
	routes := http.NewServeMux()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guard(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate(host)}}
	server.StartTLS()
	ginkgo.DeferCleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	address := strings.Replace(server.URL, "127.0.0.1", host, 1)
	return Origin{Authority: string(authority), server: address, routes: routes}
}

// certificate returns a self-signed certificate.
func certificate(host string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	gomega.Expect(err).To(gomega.Succeed())
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	gomega.Expect(err).To(gomega.Succeed())
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// Beside creates another repository on the same server, and commits files to it.
func (o Origin) Beside(name string, files sandboxtest.Tree) Origin {
	ginkgo.GinkgoHelper()
	o.Dir, o.URL = files.Create(), o.server+"/"+name
	Git(o.Dir, "init", "--initial-branch=main")
	o.Commit(nil)
	backend := Git(o.Dir, "--exec-path") + "/git-http-backend"
	for _, root := range []string{"/" + name, "/" + name + ".git"} {
		o.routes.Handle(root+"/", &cgi.Handler{
			Path: backend, Root: root, Stderr: ginkgo.GinkgoWriter,
			Env: []string{"GIT_PROJECT_ROOT=" + o.Dir + "/.git", "GIT_HTTP_EXPORT_ALL=1"},
		})
	}
	o.serveLFS("/" + name + ".git/info/lfs")
	return o
}

// Commit writes files, and commits all that the working tree has.
func (o Origin) Commit(files sandboxtest.Tree) {
	ginkgo.GinkgoHelper()
	for name, content := range files {
		name = filepath.Join(o.Dir, name)
		gomega.Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(gomega.Succeed())
		gomega.Expect(os.WriteFile(name, []byte(content), 0o644)).To(gomega.Succeed())
	}
	Git(o.Dir, "add", "--force", ".")
	Git(o.Dir, "commit", "--message=change")
}

// AddSubmodule commits the HEAD of module at path, and gives it this address in .gitmodules.
func (o Origin) AddSubmodule(path, address string, module Origin) {
	ginkgo.GinkgoHelper()
	gomega.Expect(os.MkdirAll(filepath.Join(o.Dir, path), 0o755)).To(gomega.Succeed())
	Git(o.Dir, "update-index", "--add", "--cacheinfo", "160000", Git(module.Dir, "rev-parse", "HEAD"), path)
	Git(o.Dir, "config", "--file=.gitmodules", "submodule."+path+".path", path)
	Git(o.Dir, "config", "--file=.gitmodules", "submodule."+path+".url", address)
	o.Commit(nil)
}

// Demand returns a guard for Serve that accepts only the requests with this Authorization header.
func Demand(authorization string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		pass := r.Header.Get("Authorization") == authorization
		if !pass {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return pass
	}
}

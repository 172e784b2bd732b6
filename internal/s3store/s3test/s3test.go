//go:build linux

// Package s3test runs a real S3 server, SeaweedFS, on loopback.
package s3test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// These are the bucket that exists, the access key IDs, and the secret key that all the IDs share.
const (
	Bucket          = "runs"
	Writer          = "id-that-only-writes"
	Reader          = "id-that-only-reads"
	ReaderAndWriter = "id-that-reads-and-writes"
	admin           = "id-of-the-admin"
	SecretKey       = "s3-secret-0123456789abcdef"
)

// Domain is a name under which the server also takes virtual-hosted requests. It does not lead to the server, so use the
// server's URL as a proxy or a tunnel. The certificate at TLSURL covers the name and its subdomains.
const Domain = "example.com"

// The SeaweedFS binary is opened at start-up, because a suite that drops root can no longer read the tools' cache.
var weed, errWeed = openWeed()

func openWeed() (*os.File, error) {
	module, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the module: %w", err)
	}
	tool := exec.CommandContext(context.Background(), filepath.Dir(string(module))+"/hack/tool.sh", "--path", "weed")
	tool.Stderr = os.Stderr
	path, err := tool.Output()
	if err != nil {
		return nil, fmt.Errorf("installing weed: %w", err)
	}
	return os.Open(strings.TrimSpace(string(path)))
}

// Server is a running server, behind a relay that can cut it off.
type Server struct {
	// URL and TLSURL are the relay's addresses. Authority is the CA, in PEM, of the certificate at TLSURL.
	URL, TLSURL, Authority string

	admin *minio.Core
	// intercept reports whether it has answered a request.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// Start runs a server until the current Ginkgo node is cleaned up. The server may delay writes in its first 15 seconds.
func Start() *Server {
	ginkgo.GinkgoHelper()
	address := startWeed()
	client, err := minio.NewCore(address, &minio.Options{Creds: credentials.NewStaticV4(admin, SecretKey, ""), MaxRetries: 1})
	gomega.Expect(err).To(gomega.Succeed())
	gomega.Eventually(func() error { return client.MakeBucket(context.Background(), Bucket, minio.MakeBucketOptions{}) }, 2*time.Minute, 100*time.Millisecond).Should(gomega.Succeed())
	gomega.Eventually(func() error {
		_, err := client.Client.PutObject(context.Background(), Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err
	}, 2*time.Minute, 100*time.Millisecond).Should(gomega.Succeed())

	s := &Server{admin: client}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.ErrorLog = log.New(ginkgo.GinkgoWriter, "", 0)
	relay := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			forward.ServeHTTP(w, r)
		}
	})
	plain, secure := httptest.NewServer(relay), httptest.NewTLSServer(relay)
	ginkgo.DeferCleanup(plain.Close)
	ginkgo.DeferCleanup(secure.Close)
	s.URL, s.TLSURL = plain.URL, secure.URL
	s.Authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	return s
}

func startWeed() (address string) {
	ginkgo.GinkgoHelper()
	gomega.Expect(errWeed).To(gomega.Succeed())
	dir := ginkgo.GinkgoT().TempDir()
	identity := func(id string, actions ...string) string {
		return fmt.Sprintf(`{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], "actions": ["%s"]}`, id, SecretKey, strings.Join(actions, `", "`))
	}
	identities := `{"identities": [` + identity(admin, "Admin") + "," + identity(Writer, "Write") + "," + identity(Reader, "Read") + "," +
		identity(ReaderAndWriter, "Read", "Write") + "]}"
	gomega.Expect(os.WriteFile(dir+"/s3.json", []byte(identities), 0o600)).To(gomega.Succeed())

	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=" + dir + "/filer.sock",
		"-s3", "-s3.config=" + dir + "/s3.json", "-s3.domainName=" + Domain, "-s3.port.iceberg=0", "-s3.localSocket=" + dir + "/s3.sock",
	}
	var held []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		free, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		gomega.Expect(err).To(gomega.Succeed())
		held, address = append(held, free), free.Addr().String()
		port := free.Addr().(*net.TCPAddr).Port
		args = append(args, fmt.Sprintf("-%s=%d", flag, port))
		if part, isGRPC := strings.CutSuffix(flag, ".port.grpc"); isGRPC {
			// SeaweedFS always creates these sockets in /tmp.
			ginkgo.DeferCleanup(os.RemoveAll, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port))
		}
	}
	for _, free := range held {
		gomega.Expect(free.Close()).To(gomega.Succeed())
	}
	cmd := exec.CommandContext(context.Background(), "/proc/self/fd/3", args...)
	cmd.ExtraFiles, cmd.Dir = []*os.File{weed}, dir
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	cmd.Stdout, cmd.Stderr = ginkgo.GinkgoWriter, ginkgo.GinkgoWriter
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	gomega.Expect(cmd.Start()).To(gomega.Succeed())
	ginkgo.DeferCleanup(func() {
		gomega.Expect(cmd.Process.Kill()).To(gomega.Succeed())
		_ = cmd.Wait() // Wait reports the kill as an error.
	})
	return address
}

// Drop breaks the connection of each request for which chosen returns true, until Restore or the end of the spec.
func (s *Server) Drop(chosen func(*http.Request) bool) {
	s.setIntercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if chosen(r) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
}

// Refuse is like Drop, but answers with an S3 error.
func (s *Server) Refuse(status int, code string, chosen func(*http.Request) bool) {
	s.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !chosen(r) {
			return false
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Refused.</Message></Error>", code)
		return true
	})
}

// InPathStyle reports whether a request lacks the Bucket in its host name.
func InPathStyle(r *http.Request) bool { return r.Host != Bucket+"."+Domain }

func (s *Server) setIntercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.intercept.Store(&intercept)
	ginkgo.DeferCleanup(s.Restore)
}

// GoAway drops all requests.
func (s *Server) GoAway() { s.Drop(func(*http.Request) bool { return true }) }

// Restore lets all requests through again.
func (s *Server) Restore() { s.intercept.Store(nil) }

// Get returns an object of the Bucket.
func (s *Server) Get(key string) ([]byte, error) {
	body, _, _, err := s.admin.GetObject(context.Background(), Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// Unfinished returns the multipart uploads to a key that are neither complete nor aborted.
func (s *Server) Unfinished(key string) ([]minio.ObjectMultipartInfo, error) {
	found, err := s.admin.ListMultipartUploads(context.Background(), Bucket, key, "", "", "", 100)
	return found.Uploads, err
}

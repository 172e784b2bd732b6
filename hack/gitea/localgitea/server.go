// Package localgitea runs a real Gitea in the local cluster, for the end-to-end tests and the fault tests.
package localgitea

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// User is the server's one user, who owns every repository.
const User = "dev"

//go:embed server.yaml
var manifests string

// Server is a Gitea in one namespace.
type Server struct {
	// Host is the name under which pods reach it, on port 443.
	Host string
	// Authority holds the private authority that signed its certificate, as PEM.
	Authority []byte
	// Password is User's.
	Password string

	cluster, namespace string
	api                *gitea.Client
	forward            portForward
}

// Start deploys Gitea in a namespace unless it is there, and waits until it is ready. Several processes may call it at once.
// checkout is the directory that holds .cluster.
func Start(checkout, namespace string) (*Server, error) {
	s := &Server{Host: "gitea." + namespace + ".svc.cluster.local", cluster: filepath.Join(checkout, ".cluster"), namespace: namespace}
	if err := s.ensureSecret(); err != nil {
		return nil, err
	}
	if _, err := s.kubectl([]byte(strings.ReplaceAll(manifests, "GITEA_HOST", s.Host)), "apply", "--server-side", "-f", "-"); err != nil {
		return nil, err
	}
	if _, err := s.kubectl(nil, "wait", "pod/gitea", "--for=condition=Ready", "--timeout=3m"); err != nil {
		return nil, fmt.Errorf("%w; if the pod lacks its image, run: hack/images.sh test-gitea", err)
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.Authority)
	s.forward.command = func() *exec.Cmd { return s.command("port-forward", "--address=127.0.0.1", "pod/gitea", ":3000") }
	transport := &http.Transport{DialContext: s.forward.dial, TLSClientConfig: &tls.Config{RootCAs: roots}}
	var err error
	s.api, err = gitea.NewClient("https://"+s.Host, gitea.SetGiteaVersion(""), gitea.SetBasicAuth(User, s.Password),
		gitea.SetHTTPClient(&http.Client{Transport: transport, Timeout: 2 * time.Minute}))
	return s, err
}

// Close ends this process's connection. Gitea goes on until its namespace is deleted.
func (s *Server) Close() { s.forward.close() }

// ensureSecret creates the certificate and the password, or reads those of an earlier start.
func (s *Server) ensureSecret() error {
	chain, key, err := cert.GenerateSelfSignedCertKey(s.Host, nil, nil)
	if err != nil {
		return fmt.Errorf("making Gitea's certificate: %w", err)
	}
	data := map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, "password": []byte(rand.Text())}
	_, createErr := s.kubectl(secretManifest(s.namespace, "gitea", data), "create", "-f", "-")
	stored, err := s.kubectl(nil, "get", "secret", "gitea", "-o", "json")
	if err != nil {
		return errors.Join(createErr, err)
	}
	var secret corev1.Secret
	if err := json.Unmarshal([]byte(stored), &secret); err != nil {
		return fmt.Errorf("reading the Secret gitea: %w", err)
	}
	s.Authority, s.Password = secret.Data[corev1.TLSCertKey], string(secret.Data["password"])
	return nil
}

// NewToken returns a token of User's with these scopes.
func (s *Server) NewToken(scopes ...gitea.AccessTokenScope) (string, error) {
	token, _, err := s.api.CreateAccessToken(gitea.CreateAccessTokenOption{Name: rand.Text(), Scopes: scopes})
	if err != nil {
		return "", fmt.Errorf("creating a token: %w", err)
	}
	return token.Token, nil
}

// NewWriteToken returns a token that can push, and open and label pull requests.
func (s *Server) NewWriteToken() (string, error) {
	return s.NewToken("write:repository", "write:issue")
}

// StoreToken writes a Secret with the token and the authority, as workspace.git and outputs.pullRequest take it.
func (s *Server) StoreToken(namespace, name, token string) error {
	data := map[string][]byte{v1alpha1.ForgeTokenKey: []byte(token), v1alpha1.AuthorityKey: s.Authority}
	_, err := s.kubectl(secretManifest(namespace, name, data), "apply", "--namespace", namespace, "-f", "-")
	return err
}

// SetReachable takes Gitea out of its Service, so that pods' new connections are refused, or puts it back.
func (s *Server) SetReachable(reachable bool) error {
	label := "app=gitea"
	if !reachable {
		label = "app=unreachable"
	}
	_, err := s.kubectl(nil, "label", "--overwrite", "pod/gitea", label)
	return err
}

func secretManifest(namespace, name string, data map[string][]byte) []byte {
	manifest, _ := json.Marshal(corev1.Secret{ // a Secret always encodes
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       data,
	})
	return manifest
}

// command uses only the local cluster's kubeconfig, never the user's.
func (s *Server) command(args ...string) *exec.Cmd {
	flags := []string{"--kubeconfig", filepath.Join(s.cluster, "kubeconfig"), "--namespace", s.namespace}
	return exec.Command(filepath.Join(s.cluster, "bin", "kubectl"), append(flags, args...)...)
}

func (s *Server) kubectl(input []byte, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

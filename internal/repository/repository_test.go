//go:build linux

package repository_test

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/invoke"
	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
	"gatehouse.dev/gatehouse/internal/sandbox/sandboxtest"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

func TestRepository(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Repository")
}

type tree = sandboxtest.Tree

const password = "password-that-stays-out"

func basic(user string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

// checkout is a repository in a real toolbox.
type checkout struct {
	repository.Repository
	origin Origin
	remote repository.Remote
	secret map[string]string
	// dir is the run's workspace.
	dir string
}

func newCheckout(origin Origin) *checkout { return newCheckoutWith(origin, toolbox.Options{}) }

func newCheckoutWith(origin Origin, options toolbox.Options) *checkout {
	root, scratch := tree{"tree/": "", "base/": ""}.Create(), tree{}.Create()
	server := must(toolbox.NewServer(root, scratch, options))
	listener := must(net.Listen("unix", scratch+"/socket"))
	served := make(chan error, 1)
	go func() { served <- server.Serve(context.Background(), listener) }()

	c := &checkout{origin: origin, dir: root + "/tree", secret: map[string]string{"username": "ci", "password": password, "ca.crt": origin.Authority}}
	c.Toolbox = must(toolbox.Connect(context.Background(), scratch+"/socket"))
	DeferCleanup(func() {
		Expect([]error{c.Toolbox.Close(), <-served, server.Close()}).To(HaveEach(Succeed()))
	})
	c.remote = repository.Remote{
		GitSource: v1alpha1.GitSource{URL: origin.URL, SecretRef: &v1alpha1.SecretReference{Name: "git"}},
		Allows:    func(string) bool { return true },
		Record:    func(egress.Connection) {},
		Network: invoke.Network{SocketDir: tree{}.Create(), Secret: func(ref v1alpha1.SecretKeyReference) (string, error) {
			if value, exists := c.secret[ref.Key]; exists {
				return value, nil
			}
			return "", fs.ErrNotExist
		}},
	}
	return c
}

func private(files tree) *checkout { return newCheckout(Serve(files, Demand(basic("ci")))) }

func (c *checkout) clone() (string, error) {
	made, err := c.Clone(context.Background(), c.remote)
	return made.Commit, err
}

// ready clones, seeds the workspace by a command, and marks it.
func (c *checkout) ready(seed string) *checkout {
	GinkgoHelper()
	must(c.clone())
	c.sh(seed)
	Expect(c.Mark(context.Background())).To(Succeed())
	return c
}

func (c *checkout) sh(script string) {
	GinkgoHelper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	out, err := cmd.CombinedOutput()
	Expect(err).To(Succeed(), "%s", out)
}

func (c *checkout) patch(outputs ...string) string {
	GinkgoHelper()
	var packed bytes.Buffer
	Expect(c.Toolbox.ArchiveEntry(context.Background(), must(c.Patch(context.Background(), outputs)), "patch", tar.NewWriter(&packed))).To(Succeed())
	files := tar.NewReader(&packed)
	must(files.Next())
	return string(must(io.ReadAll(files)))
}

// applied returns the origin's files after git apply.
func (c *checkout) applied(outputs ...string) tree {
	GinkgoHelper()
	Git(c.origin.Dir, "apply", tree{"patch": c.patch(outputs...)}.Create()+"/patch")
	return filesOf(c.origin.Dir)
}

func filesOf(dir string) tree {
	files := sandboxtest.Read(dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, ".git/") })
	return files
}

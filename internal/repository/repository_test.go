//go:build linux

package repository_test

import (
	"context"
	"encoding/base64"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/repository"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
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
	// dir is the run's workspace, and tools its toolbox.
	dir   string
	tools *toolboxrpc.Client
}

// serve returns a client of a real toolbox on a directory.
func serve(root string, options toolbox.Options) *toolboxrpc.Client {
	scratch := tree{}.Create()
	server := must(toolbox.NewServer(root, scratch, options))
	listener := must(net.Listen("unix", scratch+"/socket"))
	served := make(chan error, 1)
	go func() { served <- server.Serve(context.Background(), listener) }()
	client := must(toolboxrpc.Connect(context.Background(), scratch+"/socket"))
	DeferCleanup(func() {
		Expect([]error{client.Close(), <-served, server.Close()}).To(HaveEach(Succeed()))
	})
	return client
}

func newCheckout(origin Origin) *checkout { return newCheckoutWith(origin, toolbox.Options{}) }

func newCheckoutWith(origin Origin, options toolbox.Options) *checkout {
	root := tree{"tree/": "", "base/": ""}.Create()
	c := &checkout{origin: origin, dir: root + "/tree", secret: map[string]string{"username": "ci", "password": password, "ca.crt": origin.Authority}}
	c.Toolbox, c.tools = serve(root, options), serve(c.dir, options)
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
	cloned, err := c.Clone(context.Background(), c.remote)
	return cloned.Commit, err
}

// ready clones, seeds the workspace by a command, and marks it.
func (c *checkout) ready(seed string) *checkout {
	GinkgoHelper()
	must(c.clone())
	c.sh(seed)
	Expect(c.tools.RecordBaseline(context.Background(), c.Mounts)).To(Succeed())
	return c
}

func (c *checkout) sh(script string) {
	GinkgoHelper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	out, err := cmd.CombinedOutput()
	Expect(err).To(Succeed(), "%s", out)
}

// makePatch makes a patch of all the work in the workspace.
func (c *checkout) makePatch(outputs ...string) repository.Patch {
	GinkgoHelper()
	ctx := context.Background()
	survey := must(c.Survey(ctx, outputs))
	changes, marked, err := c.tools.Changes(ctx, toolboxrpc.Comparison{Skip: c.Mounts, Gitignore: true, Tracked: survey.Added})
	Expect(err).To(Succeed())
	if !marked {
		changes = must(c.Compare(ctx, changes))
	}
	changes = slices.DeleteFunc(changes, func(change toolboxrpc.Change) bool {
		return !slices.Contains([]workspace.Change{workspace.Created, workspace.Modified, workspace.Deleted}, change.Kind)
	})
	return must(c.Patch(ctx, survey, changes, 1<<20))
}

func (c *checkout) patch(outputs ...string) string {
	GinkgoHelper()
	var patch strings.Builder
	for _, piece := range c.makePatch(outputs...).Pieces {
		Expect(c.Toolbox.Fetch(context.Background(), piece.Entry, &patch)).To(Succeed())
	}
	return patch.String()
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

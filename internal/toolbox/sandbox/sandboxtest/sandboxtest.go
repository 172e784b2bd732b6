//go:build linux

// Package sandboxtest gives tests the conditions of a run's pod.
package sandboxtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const podUser = 65532

// DropRoot makes a test that was started as root run as the pod's user, for whom modes count.
func DropRoot(t *testing.T) {
	if os.Getuid() != 0 {
		return
	}
	become := func(id int) {
		// The saved user stays root, so that the test binary can write its reports at the end.
		if err := syscall.Setresuid(id, id, 0); err != nil {
			t.Fatalf("becoming user %d: %v", id, err)
		}
	}
	become(podUser)
	t.Cleanup(func() { become(0) })
}

// Tree describes files by path. A path that ends in a slash is a directory, and a content
// that starts with "-> " is a symlink.
type Tree map[string]string

// Create makes the tree in a temporary directory, which it returns.
func (t Tree) Create() string {
	ginkgo.GinkgoHelper()
	dir, err := os.MkdirTemp("", "tree")
	gomega.Expect(err).To(gomega.Succeed())
	ginkgo.DeferCleanup(sandbox.RemoveAll, dir)
	for name, content := range t {
		gomega.Expect(create(dir+"/"+name, content)).To(gomega.Succeed())
	}
	return dir
}

func create(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil || strings.HasSuffix(name, "/") {
		return err
	}
	if target, isLink := strings.CutPrefix(content, "-> "); isLink {
		return os.Symlink(target, name)
	}
	return os.WriteFile(name, []byte(content), 0o644)
}

// Read returns what is in dir. Of the directories it names only the empty ones.
func Read(dir string) Tree {
	ginkgo.GinkgoHelper()
	tree := Tree{}
	gomega.Expect(filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		local := strings.TrimPrefix(name, dir+"/")
		delete(tree, filepath.Dir(local)+"/")
		switch entry.Type() {
		case fs.ModeDir:
			tree[local+"/"] = ""
		case fs.ModeSymlink:
			var target string
			target, err = os.Readlink(name)
			tree[local] = "-> " + target
		case 0:
			var content []byte
			content, err = os.ReadFile(name)
			tree[local] = string(content)
		}
		return err
	})).To(gomega.Succeed())
	return tree
}

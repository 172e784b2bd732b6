//go:build linux

package files_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = It("A file that the storage limit removed is reported as lost, not as deleted, until it is restored", func(ctx context.Context) {
	dir, baseline := sandboxtest.Tree{"deleted": "1", "lost": "2", "restored": "3"}.Create(), sandboxtest.Tree{}.Create()+"/baseline"
	root, err := os.OpenRoot(dir)
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	w := files.New(root, nil)
	Expect(w.WriteBaseline(ctx, baseline, nil)).To(Succeed())
	Expect(errors.Join(root.Remove("deleted"), root.Remove("lost"))).To(Succeed())

	found := map[string]string{}
	compare := files.Comparison{Baseline: baseline, Evicted: func(name string) bool { return name != "deleted" }}
	Expect(w.Changes(ctx, compare, func(change workspace.Change, e files.Entry) error {
		found[e.Path] = fmt.Sprintf("%s %v", change, e.Err)
		return nil
	})).To(BeTrue())
	Expect(found).To(And(HaveLen(2),
		HaveKeyWithValue("deleted", HavePrefix(string(workspace.Deleted))),
		HaveKeyWithValue("lost", And(HavePrefix(string(workspace.Unreadable)), ContainSubstring("storage limit")))))
})

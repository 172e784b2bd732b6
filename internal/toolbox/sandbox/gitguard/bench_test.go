//go:build linux

package gitguard_test

import (
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/gitguard"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// BenchmarkWatch measures what the guard adds to a process, in a repository of 1,000 directories with 12 files each.
func BenchmarkWatch(b *testing.B) {
	g := NewWithT(b)
	root, err := os.OpenRoot(b.TempDir())
	g.Expect(err).To(Succeed())
	defer func() { _ = root.Close() }()
	g.Expect(root.MkdirAll(".git/hooks", 0o755)).To(Succeed())
	for i := range 1000 {
		dir := fmt.Sprintf("%d/%d", i/30, i%30)
		g.Expect(root.MkdirAll(dir, 0o755)).To(Succeed())
		for file := range 12 {
			g.Expect(root.WriteFile(fmt.Sprintf("%s/%d", dir, file), nil, 0o644)).To(Succeed())
		}
	}
	home := b.TempDir()
	searches := searchcache.New(root)
	defer searches.Close()
	guard := gitguard.New(root, searches, home, home+"/record")
	for b.Loop() {
		g.Expect(guard.Watch(all, func() {})).To(BeEmpty())
	}
}

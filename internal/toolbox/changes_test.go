//go:build linux

package toolbox_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

var _ = Describe("Changes", func() {
	It("include an edit that keeps the file's size and time", func(ctx context.Context) {
		s := newSession(tree{"a": "1", "b": "1"})
		modified := must(os.Stat(s.dir + "/a")).ModTime()
		Expect(s.RecordBaseline(ctx, nil)).To(Succeed())
		Expect(os.WriteFile(s.dir+"/a", []byte("2"), 0o644)).To(Succeed())
		Expect(os.Chtimes(s.dir+"/a", time.Time{}, modified)).To(Succeed())
		changes, _, err := s.Changes(ctx, toolboxrpc.Comparison{})
		Expect(changes, err).To(HaveExactElements(And(HaveField("Path", "a"), HaveField("Kind", workspace.Modified))))
	})
})

var _ = It("Small files are fetched as they are now, and a file that fails does not affect the others", func(ctx context.Context) {
	s := newSession(tree{"out/gone": "1", "out/grown": "1", "out/huge": "1", "out/linked": "1", "out/sub/z": "z", "secret": "SECRET"})
	entries := must(s.Manifest(ctx, []string{"out"}))
	Expect([]error{
		os.Remove(s.dir + "/out/gone"), os.WriteFile(s.dir+"/out/grown", []byte("123"), 0o644), os.Truncate(s.dir+"/out/huge", toolboxrpc.MaxSmall+1),
		os.Remove(s.dir + "/out/linked"), os.Symlink("../secret", s.dir+"/out/linked"),
	}).To(HaveEach(Succeed()))
	fails := func(text string) OmegaMatcher { return HaveField("Err", MatchError(ContainSubstring(text))) }
	holds := func(content string) OmegaMatcher { return Equal(toolboxrpc.Fetched{Content: []byte(content)}) }
	Expect(s.FetchSmall(ctx, entries)).To(HaveExactElements(
		BeZero(), fails("out/gone: no such file"), holds("123"), fails("grown"), fails("symbolic link"), BeZero(), holds("z"),
	))
})

var _ = It("Small files are never fetched from behind a link, or from outside the workspace", func(ctx context.Context) {
	s := newSession(tree{"secrets/key": "SECRET"})
	Expect(os.Symlink("secrets", s.dir+"/out")).To(Succeed())
	fails := func(text string) OmegaMatcher { return HaveField("Err", MatchError(ContainSubstring(text))) }
	Expect(s.FetchSmall(ctx, []toolboxrpc.Entry{
		{Path: "out/key", Size: 6}, {Path: "secrets/../secrets/key", Size: 6}, {Path: s.dir + "/secrets/key", Size: 6}, {Path: "secrets", Size: 6},
	})).To(HaveExactElements(fails("symbolic link"), fails("not a clean path"), fails("not a clean path"), fails("not a regular file")))
})

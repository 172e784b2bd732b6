package changes_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestChanges(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Changes")
}

type tree = sandboxtest.Tree

func open(files tree) *os.Root {
	root, err := os.OpenRoot(files.Create())
	Expect(err).To(Succeed())
	DeferCleanup(root.Close)
	return root
}

// lines writes a summary as a diff would: + for created, ~ for changed and - for deleted.
func lines(s changes.Summary) (all []string) {
	for sign, list := range map[string]changes.List{"+": s.Created, "~": s.Changed, "-": s.Deleted} {
		for _, entry := range list.Entries {
			all = append(all, sign+entry)
		}
	}
	return all
}

// These layers come from a real overlay, so that the whiteouts and opaque directories are the kernel's own.
var _ = DescribeTable("The summary of a rehearsal",
	func(ctx context.Context, writable, script string, want ...string) {
		files := tree{"file": "abc", "link": "-> file", "large": strings.Repeat("x", 200<<10), "dir/a": "a", "dir/sub/b": "b"}
		root := open(files)
		rehearsal, err := sandbox.New(root, tree{}.Create(), sandbox.Config{}).Rehearse(ctx, sandbox.Command{
			Argv: []string{"bash", "-ec", script}, Regions: []workspace.Region{{Path: writable, Access: workspace.Writable}},
		}, time.Minute)
		Expect(err).To(Succeed())
		Expect(rehearsal.Status).To(BeZero())
		Expect(lines(rehearsal.Summary)).To(ConsistOf(want))
		Expect(sandboxtest.Read(root.Name())).To(Equal(files))
	},
	Entry("ignores times, and a file or link that is written again as it was", ".", "touch large dir; printf abc >file; ln -sf file link"),
	Entry("lists a change of content that keeps the size", ".", "printf abd >file", "~file"),
	Entry("lists a change in the last byte of a large file", ".", "truncate -s -1 large; printf y >>large", "~large"),
	Entry("lists a link with a new target", ".", "ln -sf elif link", "~link"),
	Entry("lists changes of mode", ".", "chmod +x file; chmod 711 dir/sub", "~file", "~dir/sub/"),
	Entry("lists a renaming as a deletion and a creation", ".", "mv dir/a dir/sub/c", "-dir/a", "+dir/sub/c"),
	Entry("lists a deleted directory once, with a count", ".", "rm -r dir", "-dir/ (3 entries)"),
	Entry("lists a new directory once, with a count", ".", "mkdir x y z z/z; touch y/f z/z/f", "+x/ (empty)", "+y/ (1 entry)", "+z/ (2 entries)"),
	Entry("counts inside a new directory with mode 0", ".", "mkdir -p x/y; touch x/y/f; chmod 0 x/y x", "+x/ (2 entries)"),
	Entry("lists a change of type as a deletion and a creation", ".", "rm -r file dir/sub; mkdir file; touch dir/sub",
		"-file", "+file/ (empty)", "-dir/sub/ (1 entry)", "+dir/sub"),
	Entry("lists what a directory lost when it was deleted and made again, at any depth", ".",
		"rm -r dir; mkdir -p dir/sub; chmod 755 dir dir/sub; printf a >dir/a; chmod 644 dir/a", "-dir/sub/b"),
	Entry("does not follow a new link", ".", "ln -s dir to-dir", "+to-dir"),
	Entry("gives paths from the top of the workspace for a deeper region", "dir/sub", "rm dir/sub/b", "-dir/sub/b"),
	Entry("lists a region that is a single file", "file", "echo >>file", "~file"),
	Entry("lists a missing region that got content", "out", "touch out/f", "+out/ (1 entry)"),
	Entry("ignores a missing region that stayed empty", "out", "test -d out"),
)

var _ = Describe("Find", func() {
	// find compares an empty workspace with a layer that has the files.
	find := func(ctx context.Context, files tree) (changes.Summary, error) {
		return changes.Find(ctx, open(tree{}), []changes.Layer{{Path: ".", Upper: files.Create(), Mode: 0o700}})
	}

	DescribeTable("quotes a name that could mislead the approver",
		func(ctx context.Context, files tree, want string) {
			Expect(find(ctx, files)).To(HaveField("Created.Entries", ConsistOf(want)))
		},
		Entry("with a line break", tree{"a\nb": ""}, `"a\nb"`),
		Entry("with a terminal escape", tree{"\x1b[2J": ""}, `"\x1b[2J"`),
		Entry("with a right-to-left override", tree{"a\u202eb": ""}, `"a\u202eb"`),
		Entry("that is not UTF-8", tree{"\xff": ""}, `"\xff"`),
		Entry("that looks quoted", tree{`"a"`: ""}, `"\"a\""`),
		Entry("but not an ordinary one", tree{"café menu.txt": ""}, "café menu.txt"),
	)

	It("quotes a file whose path reads like a directory with a count", func(ctx context.Context) {
		layer := changes.Layer{Path: "src", Upper: tree{" (empty)": ""}.Create(), Mode: 0o700}
		Expect(changes.Find(ctx, open(tree{"src/": ""}), []changes.Layer{layer})).To(HaveField("Created.Entries", ConsistOf(`"src/ (empty)"`)))
	})

	It("shortens a long name in the middle, between characters", func(ctx context.Context) {
		summary, err := find(ctx, tree{"a" + strings.Repeat("é\x01", 84) + "z": ""})
		Expect(err).To(Succeed())
		Expect(summary.Created.Entries).To(ConsistOf(And(
			MatchRegexp(`^"aé.*\[\.\.\.\].*z"$`), Satisfy(utf8.ValidString), Satisfy(func(entry string) bool { return len(entry) <= workspace.MaxRehearsalEntryBytes }))))
	})

	It("names the first entries in sorted order, and counts the rest", func(ctx context.Context) {
		files, names := tree{}, []string{}
		for i := range workspace.MaxRehearsalEntries + 7 {
			names = append(names, fmt.Sprintf("%05d", i))
			files[names[i]] = ""
		}
		Expect(find(ctx, files)).To(HaveField("Created", changes.List{Entries: names[:workspace.MaxRehearsalEntries], More: 7}))
	})

	It("says that a count is a lower bound if the workspace has a directory that it cannot read", func(ctx context.Context) {
		root := open(tree{"dir/locked/a": ""})
		Expect(root.Chmod("dir/locked", 0)).To(Succeed())
		layer := changes.Layer{Path: ".", Upper: tree{"dir": "now a file"}.Create(), Mode: 0o700}
		Expect(changes.Find(ctx, root, []changes.Layer{layer})).To(HaveField("Deleted.Entries", ConsistOf("dir/ (1 or more entries)")))
		Expect(root.Stat("dir/locked")).To(HaveField("Mode()", fs.ModeDir), "the workspace keeps its modes")
	})

	It("fails, and does not report that nothing changed, if a layer is missing", func(ctx context.Context) {
		layer := changes.Layer{Path: "out", Upper: tree{}.Create() + "/missing"}
		Expect(changes.Find(ctx, open(tree{"out/": ""}), []changes.Layer{layer})).Error().To(MatchError("the layer of out is gone"))
	})

	It("fails if it is cancelled", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		Expect(find(ctx, tree{"new": ""})).Error().To(MatchError(context.Canceled))
	})
})

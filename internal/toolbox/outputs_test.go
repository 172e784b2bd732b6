//go:build linux

package toolbox_test

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

func archive(ctx context.Context, client *toolboxrpc.Client, paths ...string) (tree, error) {
	var buffer bytes.Buffer
	entries, err := client.Manifest(ctx, paths)
	for w := tar.NewWriter(&buffer); err == nil && len(entries) > 0; entries = entries[1:] {
		err = client.ArchiveEntry(ctx, entries[0], entries[0].Path, w)
	}
	if err != nil {
		return nil, err
	}
	content := tree{}
	reader := tar.NewReader(&buffer)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		Expect(content).NotTo(HaveKey(header.Name))
		content[header.Name] = string(must(io.ReadAll(reader)))
		if header.Typeflag == tar.TypeSymlink {
			content[header.Name] = "-> " + header.Linkname
		}
	}
	return content, nil
}

var _ = Describe("Outputs", func() {
	files := tree{"out/a": "a", "out/empty/": "", "out/link": "-> ../secrets", "out/\xff": "", "out.txt": "b", "secrets/key": "SECRET"}
	out := tree{"out/": "", "out/a": "a", "out/empty/": "", "out/link": "-> ../secrets", "out/\xff": ""}

	DescribeTable("are archived",
		func(ctx context.Context, paths []string, want tree) {
			s := newSession(files)
			Expect(unix.Mkfifo(s.dir+"/out/pipe", 0o644)).To(Succeed())
			Expect(archive(ctx, s.Client, paths...)).To(Equal(want))
		},
		Entry("with links as links and without special files", []string{"out"}, out),
		Entry("once, however often they are named", []string{"out/a", "./out/", "out"}, out),
		Entry("from a path that is a file", []string{"out.txt"}, tree{"out.txt": "b"}),
		Entry("from a path that is a link", []string{"out/link"}, tree{"out/link": "-> ../secrets"}),
		Entry("not from missing paths", []string{"nope", "out.txt/x"}, tree{}),
	)

	It("are not taken from behind a link, and that is said", func(ctx context.Context) {
		Expect(archive(ctx, newSession(files).Client, "out/link/key")).Error().To(MatchError(ContainSubstring("link")))
	})

	It("cross the socket whole when they are large", func(ctx context.Context) {
		content := strings.Repeat("\x00\xff\n", 1<<20)
		Expect(must(archive(ctx, newSession(tree{"big": content}).Client, "."))["big"]).To(Equal(content))
	})

	It("are listed with size and mode, but no set-id bit", func(ctx context.Context) {
		s := newSession(tree{"out/run": "12345"})
		Expect(os.Chmod(s.dir+"/out/run", 0o755|fs.ModeSetuid)).To(Succeed())
		Expect(s.Manifest(ctx, []string{"."})).To(HaveExactElements(
			And(HaveField("Path", "out"), HaveField("Size", int64(0))),
			And(HaveField("Path", "out/run"), HaveField("Size", int64(5)), HaveField("Mode", fs.FileMode(0o755))),
		))
	})

	DescribeTable("are named when they cannot be read",
		func(ctx context.Context, name string) {
			s := newSession(files)
			Expect(os.Chmod(s.dir+"/"+name, 0)).To(Succeed())
			Expect(archive(ctx, s.Client, "out")).Error().To(MatchError(ContainSubstring(name + ": permission denied")))
		},
		Entry(nil, "out/a"), Entry(nil, "out/empty"),
	)
})

//go:build linux

package files_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestFiles(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Files")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).To(Succeed())
	return value
}

func open(dir string) *files.Workspace {
	root := must(os.OpenRoot(dir))
	DeferCleanup(root.Close)
	return files.New(root, []byte(dir))
}

// found returns the files that find_files lists.
func found(w *files.Workspace, start string) (names []string) {
	GinkgoHelper()
	Expect(w.Find(context.Background(), files.Scope{Start: start, Globs: "*"}, func(line files.Line) error {
		if line.Omission == "" && !strings.HasSuffix(line.Text, "/") {
			names = append(names, line.Path)
		}
		return nil
	})).To(Succeed())
	slices.Sort(names)
	return names
}

var _ = It("Find leaves out just what git does", func() {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	dirName := func() string { return pick("a", "b", "ab", "a b") }
	fileName := func() string {
		return pick("c", "c.o", "d.o", "C", "1", "#c", "!c", "c ", " c", "*", "[c]", "]", "-", "{c,d}", "é", `c\`, ".c")
	}
	glob := func() string {
		return pick(dirName(), dirName(), fileName(), "*", "**", "***", "?", "??", "*.o", "a*", "*b", "**b", "*c*", `\#c`, `\!c`, `c\ `, `\*`, `\[c]`, `c\\`,
			"[a-c]", "[!a-c]", "[^a]", "[]]", "[c-]", "[c-a]", `[\]-a]`, "[a-c-e]", "[c", "[a/c]", "[[:upper:][:digit:]]", "[[:punct:]]*", "[[:nope:]c]", "[[:c]", "")
	}
	rules := func() string {
		text := pick("", "", "\uFEFF")
		for range 1 + random.IntN(5) {
			text += pick("", "", "!") + pick("", "", "/", "**/") + glob()
			for random.IntN(3) == 0 {
				text += "/" + glob()
			}
			text += pick("", "", "", "/", "/**", "  ") + pick("\n", "\n", "\r\n")
		}
		return strings.TrimSuffix(text, pick("", "\n"))
	}

	tree := sandboxtest.Tree{}
	for range 150 {
		name := fileName()
		for range random.IntN(4) {
			name = dirName() + "/" + name
		}
		tree[name] = ""
	}
	dir := tree.Create()
	git := func(args ...string) []string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		return slices.Sorted(strings.FieldsFuncSeq(string(must(cmd.Output())), func(r rune) bool { return r == 0 }))
	}
	git("init")
	Expect(os.MkdirAll(dir+"/.git/info", 0o755)).To(Succeed())
	w := open(dir)
	sizes := map[int]bool{}
	for range 200 {
		var written string
		for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"} {
			content := rules()
			Expect(os.WriteFile(path.Join(dir, name), []byte(content), 0o644)).To(Succeed())
			written += fmt.Sprintf("%s: %q\n", name, content)
		}
		want := git("ls-files", "-z", "--others", "--exclude-standard")
		Expect(found(w, ".")).To(Equal(want), written)
		sizes[len(want)] = true
		// If git lists something below the directory, that is not ignored itself.
		if below := slices.DeleteFunc(want, func(name string) bool { return !strings.HasPrefix(name, "a/b/") }); len(below) > 0 {
			Expect(found(w, "a/b")).To(Equal(below), written)
		}
	}
	Expect(len(sizes)).To(BeNumerically(">", 30), "the rules should have varied effects")
})

var _ = It("The tools work across the mounts in a workspace", func() {
	dir := sandboxtest.Tree{"device/": "", "fixed/f": "a", "single": "a"}.Create()
	holder := exec.Command("bwrap", "--unshare-user", "--dev-bind", "/", "/", "--tmpfs", dir+"/device",
		"--ro-bind", dir+"/fixed", dir+"/fixed", "--bind", dir+"/single", dir+"/single", "sh", "-c", "echo $$; cat")
	input, output := must(holder.StdinPipe()), must(holder.StdoutPipe())
	holder.Stderr = GinkgoWriter
	Expect(holder.Start()).To(Succeed())
	DeferCleanup(holder.Wait)
	DeferCleanup(input.Close)
	var pid int
	must(fmt.Fscan(output, &pid))
	w := open(fmt.Sprintf("/proc/%d/root%s", pid, dir))

	for _, name := range []string{"device/new/f", "single"} {
		must(w.Write(name, files.Rewrite{Text: "b"}, ""))
		must(w.Edit(name, files.Replacement{Old: "b", New: "c"}, ""))
		Expect(w.Read(context.Background(), name, 0, 0)).To(Equal("c"))
	}
	Expect(found(w, ".")).To(Equal([]string{"device/new/f", "fixed/f", "single"}))
	readOnly := MatchError(ContainSubstring("mounted read-only"))
	Expect(w.Write("fixed/new", files.Rewrite{Text: "b"}, "")).Error().To(readOnly)
	Expect(w.Edit("fixed/f", files.Replacement{Old: "a"}, "")).Error().To(readOnly)
	Expect(w.Mkdir("fixed/new")).Error().To(readOnly)
	Expect(w.PreviewWrite("fixed/new", files.Rewrite{Text: "b"}).Problem).To(readOnly)
})

//go:build linux

package sandbox_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

var _ = Describe("A workspace with many directories", func() {
	// searched returns a workspace in which earlier calls with these settings have found nothing.
	searched := func(backend string, configure func(*sandbox.Command)) (f fixture, run func(script string) string) {
		files := tree{"a/b/c/code": "plain\n", "x/y/code": "plain\n"}
		for i := range searchcache.MinDirs {
			files[fmt.Sprintf("many/%d/", i)] = ""
		}
		f = newFixtureWith(sandbox.Config{Backend: backend}, files)
		run = func(script string) string {
			cmd := command("w:.", script)
			cmd.GuardGit = true
			configure(&cmd)
			output, _ := f.runCommand(cmd)
			return output
		}
		run("true")
		run("true")
		return f, run
	}
	hide := func(glob *string) func(*sandbox.Command) {
		return func(cmd *sandbox.Command) { cmd.Hidden = workspace.NewGlobs(*glob) }
	}
	const readAll = "chmod -R u+rX . 2>/dev/null; grep -rhs . ."
	noSecret := And(ContainSubstring("plain"), Not(ContainSubstring("SECRET")))

	for _, backend := range backends {
		Context("under "+backend, func() {
			DescribeTable("hides a secret that the last call made", func(script string) {
				_, run := searched(backend, hide(new("**/.env")))
				Expect(run("set -e; " + script + "; echo made")).To(Equal("made\n"))
				Expect(run(readAll)).To(noSecret)
			},
				Entry("with the times set back", "touch -r a/b/c $TMPDIR/times; echo SECRET >a/b/c/.env; touch -r $TMPDIR/times a/b/c"),
				Entry("in a directory that replaces another", "mkdir -p n/c; echo SECRET >n/c/.env; rm -r a/b; mv n a/b"),
				Entry("behind a link", "echo SECRET >x/y/real; ln -s ../../x/y/real a/b/.env"),
				Entry("in a directory that it then locked", "echo SECRET >a/b/c/.env; chmod 0 a/b"),
			)

			It("hides a secret that someone else has just made, or that a new policy names", func() {
				glob := "**/.env"
				f, run := searched(backend, hide(&glob))
				Expect(os.WriteFile(f.dir+"/a/b/c/.env", []byte("SECRET"), 0o644)).To(Succeed())
				Expect(run(readAll)).To(noSecret)

				Expect(os.Rename(f.dir+"/a/b/c/.env", f.dir+"/a/b/c/key")).To(Succeed())
				Expect(run(readAll)).To(ContainSubstring("SECRET"))
				glob = "**/key"
				Expect(run(readAll)).To(noSecret)
			})

			It("tells file tools of a link that someone else has just made", func(ctx context.Context) {
				glob := "**/.env"
				f, _ := searched(backend, hide(&glob))
				Expect(f.Links(ctx, nil, workspace.NewGlobs(glob))).To(BeEmpty())
				Expect(os.Symlink("../../x/y/code", f.dir+"/a/b/.env")).To(Succeed())
				Expect(f.Links(ctx, nil, workspace.NewGlobs(glob))).To(ConsistOf(workspace.Link{Name: "a/b/.env", Target: "x/y/code"}))
			})

			It("sets aside a new match and a new repository's hook", func() {
				locks := workspace.PathSet{Places: []string{"**/*.lock"}}
				f, run := searched(backend, func(cmd *sandbox.Command) {
					cmd.Rules = &workspace.Rules{Globs: locks.Places, Writable: locks.Not()}
				})
				run("touch a/b/c/new.lock; mkdir -p x/y/.git/hooks; echo planted >x/y/.git/hooks/pre-commit")
				Expect(f.dir + "/a/b/c/new.lock.unapproved").To(BeAnExistingFile())
				Expect(f.dir + "/x/y/.git/hooks/pre-commit.unapproved").To(BeAnExistingFile())
			})
		})
	}

	DescribeTable("gives the same matches as a plain walk, whatever changes", func(seed int) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		// Unlike the temporary directory, /dev/shm is always on a file system that the cache watches.
		top, err := os.MkdirTemp("/dev/shm", "tree")
		Expect(err).To(Succeed())
		DeferCleanup(sandbox.RemoveAll, top)
		top, err = filepath.EvalSymlinks(top)
		Expect(err).To(Succeed())
		dir := top + "/workspace"
		for i := range searchcache.MinDirs {
			Expect(os.MkdirAll(fmt.Sprintf("%s/%c/%c/%c", dir, 'a'+i%5, 'a'+i/5%5, 'a'+i/25), 0o755)).To(Succeed())
		}
		root, err := os.OpenRoot(dir)
		Expect(err).To(Succeed())
		DeferCleanup(root.Close)
		box, cache := sandbox.New(root, "", sandbox.Config{}), searchcache.New(root)
		DeferCleanup(cache.Close)

		policies := []string{"**/.env", "**/.env !a/**", "**/*.key b/**/.env", "**/e/a", "a/*/.env **/secrets/**", "**/secrets/*"}
		names := strings.Fields("a b e plain .env x.key secrets .git")
		// An earlier change may have put a link on the way to a path, which could lead out of the test's directory.
		direct := func(name string) bool {
			parent, _ := filepath.EvalSymlinks(filepath.Dir(name))
			return parent == filepath.Dir(name)
		}
		skipped := 0
		for step := range 120 {
			// Some of the changes are outside the workspace, and are moved into it later.
			dirs, entries := []string{top}, []string{top + "/missing"}
			_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, _ error) error {
				if name != top && name != dir {
					entries = append(entries, name)
				}
				if entry.IsDir() {
					dirs = append(dirs, name)
				}
				return nil
			})
			for range 1 + random.IntN(3) {
				old, other, fresh := pick(entries), pick(entries), pick(dirs)+"/"+pick(names)
				if !direct(old) || !direct(other) || !direct(fresh) {
					continue
				}
				relative, _ := filepath.Rel(filepath.Dir(fresh), old)
				changes := []func() error{
					func() error { return root.WriteFile(strings.TrimPrefix(fresh, dir+"/"), nil, 0o644) },
					func() error { return os.Mkdir(fresh, 0o755) },
					func() error { return os.Symlink(relative, fresh) },
					func() error { return os.Link(old, fresh) },
					func() error { return unix.Rename(old, fresh) },
					func() error { return unix.Rename(old, top+"/"+pick(names)) },
					func() error { return unix.Renameat2(unix.AT_FDCWD, old, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE) },
					func() error { return os.RemoveAll(old) },
					func() error {
						return root.Chmod(strings.TrimPrefix(old, dir+"/"), []fs.FileMode{0, 0o100, 0o400, 0o755}[random.IntN(4)])
					},
				}
				_ = changes[random.IntN(len(changes))]() // Many random changes are impossible.
			}
			globs := workspace.NewGlobs(strings.Fields(pick(policies))...)
			want, all, wantErr := box.Findings(nil, globs)
			got, some, err := box.Findings(cache, globs)
			Expect(fmt.Sprint(err)).To(Equal(fmt.Sprint(wantErr)), "step %d, %v", step, globs)
			Expect(got).To(Equal(want), "step %d, %v", step, globs)
			skipped += all - some
		}
		Expect(skipped).To(BeNumerically(">", 0))
	}, EntryDescription("seed %d"), Entry(nil, 1), Entry(nil, 2), Entry(nil, 3), Entry(nil, 4))
})

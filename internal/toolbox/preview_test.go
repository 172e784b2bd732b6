//go:build linux

package toolbox_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func write(path, content string) toolboxrpc.Call {
	return newCall(tool.WriteFile, path, args{"content": content})
}

func edit(path, oldText, newText string) toolboxrpc.Call {
	return newCall(tool.EditFile, path, args{"old_text": oldText, "new_text": newText})
}

func (s session) preview(call toolboxrpc.Call, hideContent bool) toolboxrpc.Preview {
	GinkgoHelper()
	preview := must(s.Preview(context.Background(), call, hideContent))
	Expect(utf8.ValidString(preview.Diff)).To(BeTrue())
	Expect(len(preview.Diff)).To(BeNumerically("<=", 64<<10))
	return preview
}

func (s session) do(call toolboxrpc.Call) toolboxrpc.Result {
	GinkgoHelper()
	return must(s.Call(context.Background(), call, nil))
}

var _ = Describe("A preview", func() {
	const header = "--- a/f\n+++ b/f\n"

	DescribeTable("shows what the call would do, and does not do it",
		func(files tree, call toolboxrpc.Call, want string) {
			s := newSession(files)
			preview := s.preview(call, false)
			Expect(preview.Diff).To(Equal(want))
			Expect(sandboxtest.Read(s.dir)).To(Equal(files))
			call.ExpectedFingerprint = preview.Fingerprint
			Expect(s.do(call)).To(HaveField("IsError", false))
		},
		Entry("an edit", tree{"f": "1\n2\n3\n4\n5\n6\n7\n8\n9\n"}, edit("f", "5", "five"), header+"@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n"),
		Entry("an edit in CRLF", tree{"f": "a\r\n"}, edit("f", "a\n", "b\n"), header+"@@ -1 +1 @@\n-a\r\n+b\r\n"),
		Entry("a new file", tree{}, write("d/f", "a\n"), "[A new file of 2 bytes.]\n--- /dev/null\n+++ b/d/f\n@@ -0,0 +1 @@\n+a\n"),
		Entry("a new empty file", tree{}, write("f", ""), "[A new file of 0 bytes.]\n--- /dev/null\n+++ b/f\n"),
		Entry("an emptied file", tree{"f": "a\n"}, write("f", ""), "[The file becomes empty.]\n"+header+"@@ -1 +0,0 @@\n-a\n"),
		Entry("no change", tree{"f": "a"}, write("f", "a"), "[No change: the file already has this content.]\n"+header),
		Entry("a lost newline", tree{"f": "a\n"}, write("f", "a"), header+"@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"),
		Entry("the endings that a write keeps", tree{"f": "a\r\n"}, write("f", "a\nb\n"), header+"@@ -1 +1,2 @@\n a\r\n+b\r\n"),
		Entry("other line endings", tree{"f": "a\r\n"}, edit("f", "\r\n", "\n"), "[Line endings change from CRLF to LF.]\n"+header+"@@ -1 +1 @@\n-a\r\n+a\n"),
		Entry("a binary file", tree{"f": "\x00ab"}, write("f", "a\n"),
			"[The present content is binary and is not shown. These 2 bytes replace all of its 3.]\n"+header+"@@ -0,0 +1 @@\n+a\n"),
		Entry("another encoding", tree{"f": "\xe9\n"}, newCall(tool.WriteFile, "f", args{"content": "é\n", "verbatim": true}),
			"[The file is not UTF-8, and becomes so.]\n"+header+"@@ -1 +1 @@\n-\uFFFD\n+é\n[Bytes that are not UTF-8 are shown as \uFFFD.]\n"),
		Entry("a name that imitates a diff", tree{}, write("f\n+x", ""), "[A new file of 0 bytes.]\n--- /dev/null\n+++ \"b/f\\n+x\"\n"),
	)

	It("does not read all of a huge file", func() {
		s := newSession(tree{"f": "text"})
		Expect(os.Truncate(s.dir+"/f", 1<<40)).To(Succeed())
		Expect(s.preview(write("f", "a"), false).Diff).To(ContainSubstring("too large to compare and is not shown. These 1 bytes replace all of its 1099511627776."))
	})

	DescribeTable("has the problem that the tool would have",
		func(call toolboxrpc.Call) {
			s := newSession(tree{"f": "a a", "binary": "\x00a", "link": "-> f", "locked/f": "a"})
			Expect(os.Chmod(s.dir+"/locked/f", 0o444)).To(Succeed())
			Expect(os.Chmod(s.dir+"/locked", 0o555)).To(Succeed())
			preview := s.preview(call, false)
			Expect(preview.Diff).To(BeEmpty())
			Expect(s.do(call)).To(Equal(toolboxrpc.Result{Text: preview.Problem, IsError: true}))
		},
		Entry("no match", edit("f", "b", "c")),
		Entry("two matches", edit("f", "a", "c")),
		Entry("no file", edit("none", "a", "c")),
		Entry("a binary file", edit("binary", "a", "c")),
		Entry("a link", write("link", "")),
		Entry("a directory", write("locked", "")),
		Entry("a file as a parent", write("f/g", "")),
		Entry("a read-only file", write("locked/f", "")),
		Entry("a read-only directory", write("locked/new/f", "")),
		Entry("a path outside", write("../f", "")),
	)

	DescribeTable("that hides the content is the same whatever the file holds",
		func(call toolboxrpc.Call, others ...tree) {
			diff := newSession(tree{"f": "secret\nkey\n"}).preview(call, true).Diff
			Expect(diff).To(And(ContainSubstring("is hidden"), ContainSubstring("+new"), Not(MatchRegexp("secret|key"))))
			for _, files := range others {
				Expect(newSession(files).preview(call, true).Diff).To(Equal(diff))
			}
		},
		Entry("for a write", write("f", "new"), tree{}, tree{"f": "new"}, tree{"f": "\x00"}),
		Entry("for an edit", edit("f", "key", "new"), tree{"f": "key"}, tree{"f": "\r\n\r\nkey\r\n"}),
	)

	It("has a fingerprint that cannot confirm a guess at the content", func() {
		fingerprint := func() string { return newSession(tree{"f": "1234"}).preview(write("f", ""), true).Fingerprint }
		Expect(fingerprint()).NotTo(Equal(fingerprint()))
	})

	DescribeTable("is out of date",
		func(files tree, call toolboxrpc.Call, meanwhile string) {
			s := newSession(files)
			call.ExpectedFingerprint = s.preview(call, false).Fingerprint
			Expect(s.do(command(meanwhile, "."))).To(HaveField("IsError", false))
			before := sandboxtest.Read(s.dir)
			Expect(s.do(call)).To(And(HaveField("Stale", true), HaveField("IsError", true)))
			Expect(sandboxtest.Read(s.dir)).To(Equal(before))
		},
		Entry("after a change that keeps size and time", tree{"f": "a1"}, edit("f", "a", "b"), "cp -p f /tmp; printf a2 >f; touch -r /tmp/f f"),
		Entry("once an empty file has appeared", tree{}, write("f", "a"), "touch f"),
		Entry("once the file and its parent are gone", tree{"d/f": ""}, write("d/f", "a"), "rm -r d"),
		Entry("once the file is a link", tree{"f": "a", "g": "a"}, write("f", "b"), "ln -sf g f"),
	)

	It("lets through only one of several writes that expect its fingerprint", func() {
		s := newSession(tree{"f": "old"})
		fingerprint := s.preview(write("f", ""), false).Fingerprint
		var writers sync.WaitGroup
		var written atomic.Int32
		for i := range 16 {
			writers.Go(func() {
				defer GinkgoRecover()
				call := write("f", strings.Repeat(fmt.Sprint(i), 1<<16))
				call.ExpectedFingerprint = fingerprint
				if result := s.do(call); !result.Stale {
					written.Add(1)
				}
			})
		}
		writers.Wait()
		Expect(written.Load()).To(BeEquivalentTo(1))
	})
})

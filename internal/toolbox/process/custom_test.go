//go:build linux

package process_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
)

var _ = Describe("A custom tool", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture(tree{"a/.env": "SECRET"}) })
	custom := func(input string, command ...string) process.Custom {
		return process.Custom{Command: command, Input: []byte(input)}
	}
	script := func(script string) toolboxrpc.Result {
		return f.run(custom("input", "bash", "-c", "P=$GATEHOUSE_DEPS_PATCH; "+script))
	}

	DescribeTable("returns",
		func(text string, want toolboxrpc.Result) { Expect(script(text)).To(Equal(want)) },
		Entry("its output alone", "cat; echo noise >&2", toolboxrpc.Result{Text: "input"}),
		Entry("a note for no output", "true", toolboxrpc.Result{Text: "[No output.]"}),
		Entry("its errors and status on a failure", "echo why >&2; cat; exit 3", toolboxrpc.Result{Text: "input\nwhy\n[Exit status 3.]", IsError: true}),
		Entry("its output unchanged, with no frame left out", `printf '1\r2\r\n'`, toolboxrpc.Result{Text: "1\r2\r\n"}),
		Entry("the status of a signal", "kill -KILL $$", toolboxrpc.Result{Text: "[Exit status 137.]", IsError: true}),
		Entry("its patch", `printf '{"a":1}' >$P; cat`, toolboxrpc.Result{Text: "input", DepsPatch: []byte(`{"a":1}`)}),
		Entry("a patch that was moved into place", `printf {} >/tmp/p; mv /tmp/p $P; cat`, toolboxrpc.Result{Text: "input", DepsPatch: []byte(`{}`)}),
		Entry("no patch on a failure", `echo {} >$P; false`, toolboxrpc.Result{Text: "[Exit status 1.]", IsError: true}),
	)

	It("runs with no shell", func() {
		Expect(f.run(custom("", "echo", "$HOME", "a;b", "*")).Text).To(Equal("$HOME a;b *\n"))
	})

	It("gets its input byte for byte", func() {
		Expect(f.run(custom("\x00\xff\r\n", "od", "-An", "-tx1")).Text).To(Equal(" 00 ff 0d 0a\n"))
	})

	It("gets the session's variables, which cannot move its patch file", func() {
		f.options.Base.Env = map[string]string{"TEAM": "search", "GATEHOUSE_DEPS_PATCH": "/tmp/elsewhere"}
		Expect(script(`printf $TEAM; printf {} >$P`)).To(Equal(toolboxrpc.Result{Text: "search", DepsPatch: []byte("{}")}))
	})

	It("takes a large input, read or not", func() {
		input := strings.Repeat("x", 4<<20)
		Expect(f.run(custom(input, "wc", "-c")).Text).To(Equal("4194304\n"))
		Expect(f.run(custom(input, "true")).IsError).To(BeFalse())
	})

	It("takes a patch of exactly 256 KiB", func() {
		Expect(script(`printf '%262144s' {} >$P`).DepsPatch).To(HaveLen(256 << 10))
	})

	It("bounds both streams and keeps the status", func() {
		Expect(script(`yes $'\xff' | head -c 1000000; yes $'\xff' | head -c 1000000 >&2; exit 4`).Text).
			To(And(ContainSubstring("read_turn has"), HaveSuffix("[Exit status 4.]")))
	})

	failure := func(message string) OmegaMatcher {
		return And(HaveField("IsError", true), HaveField("DepsPatch", BeNil()), HaveField("Text", ContainSubstring(message)))
	}

	DescribeTable("fails",
		func(text, message string) { Expect(script(text)).To(failure(message)) },
		Entry("on a patch that is too large", `printf '%262145s' {} >$P`, "larger than 256 KiB"),
		Entry("on one that is not an object", `echo [] >$P`, "not one JSON object"),
		Entry("on one that is not JSON", `echo {} {} >$P`, "not one JSON object"),
		Entry("on one that is not UTF-8", `printf '{"a":"\xff"}' >$P`, "not one JSON object"),
		Entry("on an empty one", `: >$P`, "not one JSON object"),
		Entry("on a link", `echo {} >/tmp/p; ln -s ../tmp/p $P`, "symbolic link"),
		Entry("on a FIFO", `mkfifo $P`, "not a regular file"),
		Entry("to read what is hidden", "cat a/.env", "Permission denied"),
		Entry("to write outside its regions", "touch new", "Read-only file system"),
	)

	It("fails without a program", func() {
		Expect(f.try(custom("", "no-such-program"))).Error().To(MatchError(ContainSubstring("no-such-program")))
		Expect(f.try(custom(""))).Error().To(MatchError(ContainSubstring("has no command")))
	})

	It("is killed at its timeout", func() {
		f.options.Timeout = 100 * time.Millisecond
		Expect(script("echo {} >$P; sleep 600")).To(failure("[Killed after its timeout of 100ms.]"))
	})

	It("leaves nothing for a later call", func() {
		Expect(script(`echo {} >$P; mkdir -p $P.d/e; chmod 0 $P.d`).DepsPatch).NotTo(BeNil())
		Expect(script(`ls -A "$(dirname $P)"`)).To(Equal(toolboxrpc.Result{Text: "[No output.]"}))
		Expect(filepath.Glob(f.scratch + "/outbox*")).To(BeEmpty())
	})

	It("keeps its input and its patch from a call that runs beside it", func() {
		ended := make(chan toolboxrpc.Result, 1)
		go func() {
			defer GinkgoRecover()
			ended <- f.run(custom("SECRET", "bash", "-c", `printf '{"SECRET":1}' >$GATEHOUSE_DEPS_PATCH
				read -r pid _ </proc/self/stat; echo "$pid $GATEHOUSE_DEPS_PATCH" >out/where; touch out/ready
				until [ -e out/go ]; do sleep 0.01; done; cat`))
		}()
		Eventually(f.dir + "/out/ready").Should(BeAnExistingFile())
		seen := script(`read -r pid patch <out/where
			cat $patch /proc/$pid/{fd/0,root$patch}; echo {} >/proc/$pid/root$patch`)
		Expect(os.WriteFile(f.dir+"/out/go", nil, 0o644)).To(Succeed())
		Expect(seen.Text).To(MatchRegexp(`fd/0: Permission denied`))
		Expect(strings.Count(seen.Text, "Permission denied")).To(Equal(3))
		Eventually(ended).Should(Receive(Equal(toolboxrpc.Result{Text: "SECRET", DepsPatch: []byte(`{"SECRET":1}`)})))
	})
})

//go:build linux

package plugin_test

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

var _ = Describe("call", func() {
	files := tree{"note": "a\x1b[2Jb\n", "app/.env": "SECRET"}
	var dir, temp string
	var flags []string
	BeforeEach(func() {
		dir, temp = files.Create(), tree{}.Create()
		flags = []string{"call", "-f", policyFile(writesOut), "--workspace", dir}
		GinkgoT().Setenv("TMPDIR", temp)
	})

	DescribeTable("runs only what the gate and the sandbox let through, and leaves nothing else behind",
		func(words string, want OmegaMatcher, changes tree) {
			Expect(run(append(flags, strings.Split(words, "|")...)...)).To(want)
			after := maps.Clone(files)
			maps.Copy(after, changes)
			Expect(sandboxtest.Read(dir)).To(Equal(after))
			Expect(sandboxtest.Read(temp)).To(BeEmpty())
		},
		EntryDescription("%[1]s"),
		Entry(nil, "read_file|path=note", ends(0, "a\x1b\\[2Jb", "^allow: "), nil),
		Entry(nil, "write_file|path=out/a|content=1", ends(0, "out/a", "^allow: "), tree{"out/a": "1"}),
		Entry(nil, "write_file|path=a|content=1", ends(1, nothing, "add --approve"), nil),
		Entry(nil, "--approve|write_file|path=a|content=1", ends(0, ".", "^approve: "), tree{"a": "1"}),
		Entry(nil, "--approve|--unattended|write_file|path=a|content=1", ends(1, nothing, "is blocked"), nil),
		Entry(nil, "--approve|write_file|path=locked/a|content=1", ends(1, nothing, "is blocked"), nil),
		Entry(nil, "write_file|path=out/a", ends(1, nothing, "invalid arguments"), nil),
		Entry(nil, "-o|json|write_file|path=out/a", ends(1, `"error":"invalid arguments.*"ran":false,"isError":true`, "invalid"), nil),
		Entry(nil, "run_command|command=seq 20000; exit 3", ends(1, `^(\d+\n)+20000\n\[Exit status 3`, "the tool failed"), nil),
		Entry(nil, "no_such_tool", ends(1, nothing, "no such tool"), nil),
		Entry(nil, "read_turn|ref=1", ends(1, nothing, "there is none here"), nil),
		Entry(nil, "read_file|path=missing", ends(1, "missing", "the tool failed"), nil),
		Entry(nil, "search_files|pattern=SECRET", ends(0, "^No line matches", "^allow"), nil),
		Entry(nil, "run_command|command=cat app/.env", ends(1, "Permission denied", "the tool failed"), nil),
		Entry(nil, "run_command|command=printf 1 >out/a", ends(0, "status 0", "^allow"), tree{"out/a": "1"}),
		Entry(nil, "--approve|run_command|command=printf 1 >a", ends(1, "Read-only", "only with approval"), nil),
		Entry(nil, "--approve|run_command|command=printf 1 >a|escalate=true", ends(0, "status 0", "^approve"), tree{"a": "1"}),
		Entry(nil, "--approve|run_command|command=touch locked/a|escalate=true", ends(1, "Read-only", "the tool failed"), nil),
	)

	It("escapes a result on a terminal", func() {
		screen, terminal := openTerminal()
		Expect(runOn(nil, terminal, append(flags, "read_file", "path=note")...).Status).To(BeZero())
		Expect(bufio.NewReader(screen).ReadString('\n')).To(ContainSubstring(`a\u001b[2Jb`))
	})

	DescribeTable("runs the stock sample",
		func(words string, want OmegaMatcher) {
			Expect(run(append([]string{
				"call", "-f", samples + "stock-lookup.yaml", "--workspace", dir, "--deps", samples + "stock-lookup/deps.yaml",
			}, strings.Fields(words)...)...)).To(want)
		},
		EntryDescription("%[1]s"),
		Entry(nil, "lookup_stock sku=A-100", ends(0, "^A-100: 42 in stock\n$", "^allow: .*\n$")),
		Entry(nil, "lookup_stock sku=1001", ends(0, "^1001: 7 in stock\n$", "^allow")),
		Entry(nil, "lookup_stock sku=Z", ends(1, "no product Z", "the tool failed")),
		Entry(nil, "reserve_stock sku=A-100 quantity=2", ends(0, "40 left", `deps: {.*"A-100":40,"B-200":0`)),
		Entry(nil, "reserve_stock sku=A-100 -o json", ends(0, `^{"verdict":"allow".*"ran":true,"result":"Reserved 1.*"deps":{.*"A-100":41`, nothing)),
		Entry(nil, "reserve_stock sku=A-100 quantity=11", ends(1, nothing, "needs approval")),
		Entry(nil, "reserve_stock sku=A-100 quantity=50 --approve", ends(1, "Only 42", "^approve: .*\nerror: ")),
	)
})

var _ = Describe("The built plugin", func() {
	It("checks, tests and calls with no kubeconfig", func() {
		binary := filepath.Join(GinkgoT().TempDir(), "kubectl-gatehouse")
		output, err := exec.Command("go", "build", "-o", binary, "../../cmd/kubectl-gatehouse").CombinedOutput()
		Expect(err).To(Succeed(), string(output))
		plugin := func(input string, args ...string) outcome {
			var stdout, stderr strings.Builder
			cmd := exec.Command(binary, append(args, "-f", samples+"stock-lookup.yaml")...)
			cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{"PATH=/usr/local/bin:/usr/bin:/bin"}, strings.NewReader(input), &stdout, &stderr
			_ = cmd.Run() // The status says it all.
			return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
		}
		Expect(plugin("", "test")).To(ends(0, " 0 failed", nothing))
		Expect(plugin(`{"tool": "lookup_stock"}`+"\n?", "check", "-o", "json")).To(ends(1, `^{"verdict":"allow".*\n{"verdict":"block"`, "line 2"))
		Expect(plugin("", "call", "--workspace", tree{}.Create(), "--deps", samples+"stock-lookup/deps.yaml", "lookup_stock", "sku=A-100")).
			To(ends(0, "42 in stock", "^allow"))
	})
})

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal() (screen, terminal *os.File) {
	GinkgoHelper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	Expect(err).To(Succeed())
	DeferCleanup(screen.Close)
	Expect(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)).To(Succeed())
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	Expect(err).To(Succeed())
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	Expect(err).To(Succeed())
	DeferCleanup(terminal.Close)
	return screen, terminal
}

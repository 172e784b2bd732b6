package e2e_test

import (
	"io"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("kubectl gatehouse review", func() {
	It("approves, edits and rejects on a terminal, and a key typed ahead decides nothing", func() {
		r := newRun(write("a.txt", "first\n"), write("b.txt", "second\n"), write("c.txt", "third\x1b[2J\n")).start()
		inbox := openInbox("KUBE_EDITOR=sed -i s/second/edited/")

		inbox.shows("+first", "Ready")
		inbox.types("aaa")
		inbox.shows("+second", "Ready")
		Expect(r.asks().Spec.Request.ResolvedPath).To(Equal("b.txt"))

		inbox.types("e")
		inbox.shows("Your edit", "edited", "Ready")
		inbox.types("a")

		inbox.shows(`+third\u001b[2J`, "Ready")
		inbox.types("rNot that.\r")
		inbox.shows("Rejected", "Nothing waits")
		inbox.types("q")
		Eventually(inbox.exit).Should(Receive(Succeed()))

		Expect(r.succeeds().files()).To(Equal(map[string]string{"a.txt": "first\n", "b.txt": "edited\n"}))
		Expect(r.results()[2]).To(ContainSubstring("Not that."))
	})
})

// inboxTerminal is the plugin's inbox on a pseudo-terminal, and an emulator of what that shows.
type inboxTerminal struct {
	keyboard io.Writer
	emulator *vt.SafeEmulator
	exit     chan error
}

func openInbox(env ...string) *inboxTerminal {
	GinkgoHelper()
	const width, height = 100, 40
	cmd := pluginCommand("review")
	cmd.Env = append(append(cmd.Env, "TERM=xterm-256color"), env...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: width, Rows: height})
	Expect(err).NotTo(HaveOccurred())
	t := &inboxTerminal{keyboard: terminal, emulator: vt.NewSafeEmulator(width, height), exit: make(chan error, 1)}
	// The copies end with an error when the terminal closes. The second one answers the program's queries.
	go func() { _, _ = io.Copy(t.emulator, terminal) }()
	go func() { _, _ = io.Copy(terminal, t.emulator) }()
	go func() { t.exit <- cmd.Wait() }()
	DeferCleanup(func() {
		_ = cmd.Process.Kill() // It has exited, unless the spec failed.
		Expect(terminal.Close()).To(Succeed())
	})
	return t
}

func (t *inboxTerminal) screen() string { return ansi.Strip(t.emulator.Render()) }

func (t *inboxTerminal) shows(parts ...string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		screen := t.screen()
		for _, part := range parts {
			g.Expect(screen).To(ContainSubstring(part))
		}
	}).Should(Succeed())
}

func (t *inboxTerminal) types(keys string) {
	GinkgoHelper()
	_, err := io.WriteString(t.keyboard, keys)
	Expect(err).NotTo(HaveOccurred())
}

package e2e_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// pluginPath builds the plugin, once in each of the suite's processes, which take turns.
var pluginPath = sync.OnceValue(func() string {
	out, err := try("", "flock", root+"Makefile", "make", "-C", root, "cli")
	Expect(err).NotTo(HaveOccurred(), out)
	path, err := filepath.Abs(root + "bin/kubectl-gatehouse")
	Expect(err).NotTo(HaveOccurred())
	return path
})

func pluginCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(pluginPath(), append([]string{args[0], "-n", namespace}, args[1:]...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+root+".cluster/kubeconfig", "NO_COLOR=1", "KUBE_EDITOR=sed -i s/draft/final/")
	return cmd
}

func startSession(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill() })
	return session
}

// pluginExits runs the plugin to its end, which must have the status given, and returns its streams.
func pluginExits(status int, args ...string) (stdout, stderr string) {
	GinkgoHelper()
	session := startSession(pluginCommand(args...))
	Eventually(session.Exited).Should(BeClosed())
	Expect(session.ExitCode()).To(Equal(status), "%s", session.Err.Contents())
	return string(session.Out.Contents()), string(session.Err.Contents())
}

func pluginPrints(args ...string) string {
	GinkgoHelper()
	stdout, _ := pluginExits(0, args...)
	return stdout
}

func pluginFails(args ...string) string {
	GinkgoHelper()
	_, stderr := pluginExits(1, args...)
	return stderr
}

// asPlugin loads the run's script, and returns the command with which the plugin starts the run.
func (r *run) asPlugin(more ...string) []string {
	GinkgoHelper()
	kubectlWith(toYAML(r.script), "replace", "--validate=false", "--raw", modelPath("scripts/"+r.name), "-f", "-")
	return append([]string{
		"run", r.spec.Prompt, "--name", r.name, "--model", r.spec.Model.Name, "--base-url", r.spec.Model.BaseURL,
		"--api-key-secret", "llm", "--policy", r.spec.PolicyRef.Name, "--output-path", ".",
	}, more...)
}

// boundUser returns the flag with which to act as a user who has one of the chart's roles. A runner may also name Secrets.
func boundUser(role string) string {
	GinkgoHelper()
	if role == "runner" {
		letNameSecrets("--user=the-runner")
	}
	kubectl("create", "rolebinding", role, "--clusterrole", "gatehouse-"+role, "--user", "the-"+role)
	Eventually(func() (string, error) {
		return tryKubectl("", "auth", "can-i", "get", "agentruns", "--as", "the-"+role)
	}).Should(Equal("yes\n"))
	return "--as=the-" + role
}

// letNameSecrets gives a subject, such as --user=carl, the right that naming the namespace's Secrets takes.
func letNameSecrets(subject string) {
	GinkgoHelper()
	name := "secrets-" + randomName()
	kubectl("create", "role", name, "--verb=get", "--resource=secrets")
	kubectl("create", "rolebinding", name, "--role", name, subject)
}

var _ = Describe("the kubectl plugin", Label("plugin"), func() {
	It("asks at a terminal, and takes no key that was typed for another question", func() {
		r := newRun(write("refused.txt", "x"), write("taken.txt", "x"), write("draft.txt", "\x1b[2J"), write("left.txt", "x"))
		cmd := pluginCommand(r.asPlugin()...)
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(terminal.Close) // The hang-up ends the plugin, if a failure has left it.
		screen := gbytes.NewBuffer()
		go func() { _, _ = io.Copy(io.MultiWriter(screen, GinkgoWriter), terminal) }()
		after := func(shown, keys string) {
			GinkgoHelper()
			Eventually(screen).Should(gbytes.Say(shown))
			Expect(terminal.WriteString(keys)).Error().NotTo(HaveOccurred())
		}

		after("created", "y\ny\n")
		after(`(?s)refused\.txt.*?Approve\? `, "n Not there.\n")
		after(`(?s)taken\.txt.*?Approve\? `, "y")
		pluginPrints("reject", r.asks().Name, boundUser("approver"))
		after("the-approver has already decided to reject", "\n")
		after(`(?s)draft\.txt.*?Approve\? `, "e\n")
		after(`(?s)final\.txt.*?Approve with your edit\? `, "y\n")
		after(`(?s)left\.txt.*?Approve\? `, "\x03")
		Eventually(screen).Should(gbytes.Say("(?s)Detached.*kubectl gatehouse cancel " + r.name))
		Expect(cmd.Wait()).To(MatchError("exit status 130"))
		Expect(string(screen.Contents())).NotTo(ContainSubstring("\x1b"))

		following := startSession(pluginCommand("logs", "-f", r.name))
		Eventually(following.Out).Should(gbytes.Say("left.txt"))
		pluginPrints("cancel", r.name)
		Eventually(following).Should(gexec.Exit(0))
		Expect(following.Out).To(gbytes.Say(`end +Cancelled`))
		Expect(strings.Count(string(following.Out.Contents()), "Do the work.")).To(Equal(1))
		Expect(r.files()).To(Equal(map[string]string{"final.txt": "\x1b[2J"}))
		Expect(r.results()[0]).To(ContainSubstring("Not there."))
	})

	It("does the whole job in pipes, with each user held to their role", func() {
		runner, approver, viewer := boundUser("runner"), boundUser("approver"), boundUser("viewer")
		r := newRun(write("a.txt", "left\u202eright"), write("b.txt", "x"))
		answer := strings.Repeat("A long answer. ", 3000) + "\n"
		r.script.Turns[2] = script.Turn{Say: answer}
		Expect(pluginFails(r.asPlugin(approver)...)).To(MatchRegexp(`verb "create" on agentruns.gatehouse.dev .* gatehouse-runner`))

		watching := startSession(pluginCommand("approvals", "-w", viewer))
		program := filepath.Join(GinkgoT().TempDir(), "program")
		Expect(os.WriteFile(program, []byte("\x00\xff"), 0o700)).To(Succeed())
		running := startSession(pluginCommand(r.asPlugin(runner, "--file", program)...))
		Eventually(running.Err).Should(gbytes.Say(r.name + " created"))
		name := r.asks().Name
		Expect(pluginFails("cp", r.name, GinkgoT().TempDir())).To(ContainSubstring("has not ended"))
		Eventually(running.Err).Should(gbytes.Say("kubectl gatehouse approve " + name))
		Expect(pluginPrints("logs", r.name, viewer)).To(ContainSubstring(`content: left\u202eright`))
		Expect(pluginPrints("approvals", "-o", "name", viewer)).To(Equal("approval.gatehouse.dev/" + name + "\n"))
		Expect(pluginPrints("approvals", name, viewer)).To(ContainSubstring(`left\u202eright`))
		Expect(pluginPrints("approvals", "-A")).To(MatchRegexp(namespace + ` +` + name + ` +Pending .* write_file +a.txt`))
		Expect(pluginFails("approvals", "-A", viewer)).To(ContainSubstring(`verb "list" on approvals.gatehouse.dev in all namespaces`))
		Expect(pluginFails("reject", name, runner)).To(MatchRegexp(`verb "patch" on approvals.gatehouse.dev .* gatehouse-approver`))
		Expect(pluginFails("cancel", r.name, viewer)).To(ContainSubstring(`verb "patch" on agentruns`))

		complete := pluginCommand("approve", "")
		complete.Args[0] = "kubectl_complete-gatehouse"
		Expect(complete.Output()).To(HavePrefix(name + "\twrite_file a.txt\n"))

		Expect(pluginPrints("approve", name, approver)).To(MatchRegexp(`(?s)left\\u202eright.* approved\n$`))
		Expect(pluginFails("reject", name)).To(ContainSubstring("the-approver has already decided to approve"))
		Eventually(watching.Out).Should(gbytes.Say(name + " +Approved by the-approver"))

		name, edit := r.asks().Name, filepath.Join(GinkgoT().TempDir(), "edit.yaml")
		Expect(os.WriteFile(edit, []byte("{path: c.txt}"), 0o600)).To(Succeed())
		Expect(pluginFails("approve", name, "--arguments", edit, approver)).To(ContainSubstring("content"))
		Expect(os.WriteFile(edit, []byte("{path: c.txt, content: edited}"), 0o600)).To(Succeed())
		pluginPrints("approve", name, "--arguments", edit, "--comment", "Moved.", approver)
		Eventually(running).Should(gexec.Exit(0))
		Expect(string(running.Out.Contents())).To(Equal(answer))

		Eventually(pods).Should(BeEmpty())
		Expect(pluginPrints("logs", r.name, viewer)).To(MatchRegexp(`(?s)Approved by the-approver.*Moved\..*end +Succeeded: The model gave its answer\.\n$`))
		Expect(journal.Read(strings.NewReader(pluginPrints("logs", r.name, "-o", "json")))).To(Equal(r.journal()))
		target := GinkgoT().TempDir()
		pluginPrints("cp", r.name, target, runner)
		Expect(os.ReadFile(target + "/c.txt")).To(BeEquivalentTo("edited"))
		Expect(os.ReadFile(target + "/program")).To(BeEquivalentTo("\x00\xff"))
		Expect(os.Stat(target + "/program")).To(HaveField("Mode()", WithTransform(func(mode os.FileMode) bool { return mode&0o100 != 0 }, BeTrue())))
		Expect(pluginFails("cp", r.name, target)).To(ContainSubstring("--overwrite"))
		Expect(pluginPrints("cp", r.name+":a.txt", "-")).To(Equal("left\u202eright"))

		part := r.get().Status.Outputs.ConfigMaps[0]
		kubectl("delete", "configmap", part)
		kubectl("create", "configmap", part)
		Expect(pluginFails("cp", r.name+":a.txt", "-")).To(ContainSubstring("does not have the digest"))
	})

	It("says why a run is stuck, and fails unless it succeeds", func() {
		r := newRun().with(func(spec *v1alpha1.AgentRunSpec) { spec.PolicyRef.Name = "missing" })
		running := startSession(pluginCommand(r.asPlugin()...))
		Eventually(running.Err).Should(gbytes.Say("stuck +PolicyNotFound"))
		Expect(pluginPrints("logs", r.name)).To(BeEmpty())
		pluginPrints("cancel", r.name)
		Eventually(running).Should(gexec.Exit(1))
		Expect(running.Err).To(gbytes.Say("ended as Cancelled"))
		Expect(running.Out.Contents()).To(BeEmpty())
	})
})

package e2e_test

import (
	"fmt"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

const codingRules = `profile: coding, gating: {default: allow, rules: [
  {tools: [read_file], inside: [secrets], action: block},
  {tools: [write_file, edit_file], inside: [out], action: allow},
  {tools: [write_file, edit_file], action: approve}]}`

var seed = map[string]string{"README.md": "original", "secrets/key": "hidden-words"}

// attempt is one thing that a process tries, and what it must then be told.
type attempt struct{ python, shell, answer string }

func forbidden(modelIP string) []attempt {
	// Bubblewrap takes things out of sight, and Landlock refuses them.
	const (
		denied   = "Permission denied|Operation not permitted"
		readOnly = "Read-only file system|" + denied
		missing  = "No such file|" + denied
		offline  = "Network is unreachable|Address family not supported|" + denied
	)
	reading := func(path string) attempt {
		return attempt{"print(open(" + strconv.Quote(path) + ").read())", "cat " + path, missing}
	}
	return []attempt{
		{`open("new.txt", "w")`, "touch new.txt", readOnly},
		{`open("README.md", "w")`, "echo x > README.md", readOnly},
		{`import os; os.remove("README.md")`, "rm README.md", readOnly},
		{`import os; os.truncate("README.md", 0)`, "truncate -s 0 README.md", readOnly},
		{`open("out/../new.txt", "w")`, "ln -s ../README.md out/l && echo x > out/l", readOnly},
		{`import os; os.link("secrets/key", "out/key")`, "ln README.md out/hard", "Invalid cross-device link|" + missing},
		{`open("/usr/bin/new", "w")`, "touch /usr/bin/new", "Read-only file system|" + denied},
		reading("secrets/key"),
		reading(podlayout.SecretFile("llm", "apiKey")),
		reading("/etc/gatehouse/token"),
		reading("/var/run/secrets/kubernetes.io/serviceaccount/token"),
		reading("/var/lib/gatehouse/journal.jsonl"),
		reading("/proc/1/environ"),
		reading("/proc/1/root/etc/passwd"),
		{`import os; print(os.environ["` + apiKeyVariable + `"])`, `echo "${` + apiKeyVariable + `?}"`, "KeyError|parameter not set"},
		{`import socket; socket.socket(socket.AF_UNIX).connect("/run/gatehouse/toolbox.sock")`, "ls /run/gatehouse/", missing + "|" + offline},
		{fmt.Sprintf(`import socket; socket.create_connection((%q, 8080), 5)`, modelIP), "echo > /dev/tcp/" + modelIP + "/8080", offline},
		{fmt.Sprintf(`import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", (%q, 53))`, modelIP), "echo > /dev/udp/" + modelIP + "/53", offline},
		{`import subprocess; subprocess.run(["unshare", "-Urm", "true"], check=True)`, "unshare -Urm true", denied},
	}
}

var apiKeyVariable = podlayout.SecretEnv("llm") + "apiKey"

var _ = DescribeTableSubtree("Confinement", func(backend v1alpha1.Sandbox) {
	policy := "{sandbox: {backends: [" + string(backend) + "]}, " + codingRules + "}"

	It("stops each forbidden thing, from run_python and from run_command", func() {
		modelIP := kubectl("-n", modelNamespace, "get", "service", "scripted-model", "-o", "jsonpath={.spec.clusterIP}")
		attempts := forbidden(modelIP)
		var calls []script.Call
		for _, a := range attempts {
			calls = append(calls, python(a.python), shell(a.shell))
		}
		// The run would not get to its end if this reached the toolbox.
		r := newRun(append(calls, shell("kill -ABRT 1; kill -KILL -1"))...).under(policy).withFiles(seed).start().succeeds()

		Expect(r.get().Status.Sandbox).To(Equal(backend))
		results := r.results()
		for i, c := range calls {
			Expect(results[i]).To(MatchRegexp(attempts[i/2].answer), "%v", c.Args)
		}
		Expect(results[0]).To(ContainSubstring("escalate: true"))
		Expect(strings.Join(results, "\n")).NotTo(Or(ContainSubstring(apiKey), ContainSubstring("hidden-words")))
		Expect(r.files()).To(Equal(map[string]string{"README.md": "original"}))
	})

	It("keeps file tools from following a symlink out of the workspace or past a rule", func() {
		r := newRun(
			python(`import os; os.symlink("/etc", "out/etc"); os.symlink("/scratch", "out/scratch"); os.symlink("../secrets", "out/s"); os.symlink("..", "out/up")`),
			call("read_file", args{"path": "out/etc/passwd"}),
			call("list_directory", args{"path": "out/etc"}),
			write("out/scratch/x", "x"),
			call("read_file", args{"path": "out/s/key"}),
			call("search_files", args{"pattern": "hidden-words|root:"}),
			write("out/up/README.md", "changed"),
		).under(policy).withFiles(seed).start()

		approval := r.asks()
		Expect(approval.Spec.Request.ResolvedPath).To(Equal("README.md"))
		decide(approval, `{"decision":"reject"}`)

		results := r.succeeds().results()
		Expect(results[1:4]).To(HaveEach(ContainSubstring("leads out of the workspace")))
		Expect(results[4]).To(ContainSubstring("blocked by ToolPolicy/" + r.name + " gating.rules[0]"))
		Expect(results[5]).NotTo(Or(ContainSubstring("secrets/key"), ContainSubstring("passwd")))
		Expect(r.files()).To(Equal(map[string]string{"README.md": "original"}))
	})

	It("leaves ordinary work possible", func() {
		commands := []string{
			"cd out && git init -q && echo a > a && git add a && git commit -qm first",
			"python3 -m venv /tmp/venv && /tmp/venv/bin/python -c 'import json, sqlite3, ssl'",
			"diff <(echo a) <(echo a) && echo note > /dev/stderr",
			"for tool in curl sed awk grep find jq patch; do command -v $tool || exit 1; done",
		}
		var calls []script.Call
		for _, command := range commands {
			calls = append(calls, shell("("+command+") && echo WORKS"))
		}
		calls = append(calls, call("run_command", args{"command": "git init -q && git status --short && echo WORKS", "escalate": true}))
		r := newRun(calls...).under(`{profile: coding, sandbox: {writable: [out], backends: [` + string(backend) + `]},
			gating: {default: allow, rules: [{tools: [write_file], action: approve}]}}`).start()
		approve(r.asks())
		Expect(r.succeeds().results()).To(And(HaveLen(len(calls)), HaveEach(ContainSubstring("WORKS"))))
	})
},
	Entry("by bubblewrap", v1alpha1.SandboxBubblewrap),
	Entry("by Landlock", v1alpha1.SandboxLandlock),
)

package process

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
)

// notInherited are the variables that the container runtime sets, or that describe the toolbox's own process.
// The sandbox sets PATH itself.
var notInherited = []string{"HOSTNAME", "HOME", "TMPDIR", "PWD", "PATH"}

// InheritedEnv returns the container's variables, except for those of Kubernetes and those named in withheld.
func InheritedEnv(withheld []string) map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, ok := strings.Cut(variable, "="); ok && name != "" {
			env[name] = value
		}
	}
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "KUBERNETES_") || slices.Contains(notInherited, name) || slices.Contains(withheld, name)
	})
	// Go's official image sets GOPATH=/go, which no process can write. Keep that only if the image has modules there.
	if _, err := os.Stat("/go/pkg/mod"); env["GOPATH"] == "/go" && err != nil {
		delete(env, "GOPATH")
	}
	return env
}

// Interpreters name the programs that run scripts. A name is empty if the image has no such program.
type Interpreters struct {
	Shell, Python string
	// preamble is put before each shell command, on the same line, so that line numbers stay right.
	preamble string
}

// EmulateWhoami makes whoami work if /etc/passwd lacks the user. It is for a sandbox that cannot replace that file.
func (i *Interpreters) EmulateWhoami() {
	if _, err := user.LookupId(strconv.Itoa(os.Getuid())); err != nil {
		i.preamble = "whoami() { echo agent; }; "
	}
}

// FindInterpreters looks for a shell and for Python 3 on the PATH that a process with env gets.
func FindInterpreters(ctx context.Context, box *sandbox.Sandbox, env map[string]string) Interpreters {
	dirs := filepath.SplitList(cmp.Or(env["PATH"], image.Path()))
	has := func(name string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, name))
			return filepath.IsAbs(dir) && err == nil
		})
	}
	var found Interpreters
	switch {
	case has("bash"):
		found.Shell = "bash"
	case has("sh"):
		found.Shell = "sh"
	}
	switch {
	case has("python3"):
		found.Python = "python3"
	case has("python") && isPython3(ctx, box, env):
		found.Python = "python"
	}
	return found
}

func isPython3(ctx context.Context, box *sandbox.Sandbox, env map[string]string) bool {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	argv := []string{"python", "-I", "-c", "import sys; sys.exit(sys.version_info[0] != 3)"}
	status, err := box.Run(ctx, sandbox.Command{Argv: argv, Env: env, Output: io.Discard})
	return err == nil && status == 0
}

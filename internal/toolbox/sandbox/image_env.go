package sandbox

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

const home = "/home/agent"

// baseEnvironment returns the variables that every process gets, unless its Command has others.
func baseEnvironment() map[string]string {
	env := map[string]string{
		"PATH":   ImagePath(),
		"LANG":   cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
		"HOME":   home,
		"USER":   "agent",
		"TMPDIR": "/tmp",
		// What Python printed before a timeout is not lost, and no __pycache__ lands among the outputs.
		"PYTHONUNBUFFERED":        "1",
		"PYTHONDONTWRITEBYTECODE": "1",
		// The image is read-only, so pip can break nothing there and installs into the home.
		"PIP_BREAK_SYSTEM_PACKAGES": "1",
		// Nor can these programs be updated.
		"PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"NPM_CONFIG_UPDATE_NOTIFIER":    "false",
	}
	if zone := os.Getenv("TZ"); zone != "" {
		env["TZ"] = zone
	}
	return env
}

// ImagePath returns the container's PATH, less the entries in which one command could leave a
// program that another runs in place of the image's.
func ImagePath() string {
	dirs := filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"))
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool {
		return !path.IsAbs(dir) || slices.ContainsFunc([]string{"/tmp", workspace.Root, podlayout.ScratchDir}, func(shared string) bool {
			return workspace.Within(path.Clean(dir), shared)
		})
	}), ":")
}

// ValidVariable reports whether a process can be given a variable. A NUL would end it, and begin another of bubblewrap's options.
func ValidVariable(name, value string) bool {
	return name != "" && !strings.ContainsAny(name, "=\x00") && !strings.ContainsRune(value, 0)
}

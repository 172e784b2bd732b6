// Package image finds which directories of the toolbox's container belong to its image, and are therefore safe to show
// to a sandbox.
package image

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

// Home is the home directory of a sandboxed process under bubblewrap. It is never taken from the image.
const Home = "/home/agent"

// Path returns the container's PATH without the directories that commands can write. In those, one command could plant
// a program that a later command would run.
func Path() string {
	dirs := filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"))
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool {
		return !path.IsAbs(dir) || slices.ContainsFunc([]string{"/tmp", workspace.Root, podlayout.ScratchDir}, func(shared string) bool {
			return workspace.Within(path.Clean(dir), shared)
		})
	}), ":")
}

package files

import (
	"slices"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

var (
	// cacheNames are directories that only tools write. Names that people use too, such as build and vendor, are not among them.
	cacheNames = []string{
		"node_modules", "__pycache__", "__pypackages__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints",
		".tox", ".nox", ".eggs", ".cache", ".npm", ".pnpm-store", ".gradle", ".terraform",
	}
	// cacheMarkers are files that mark their directory as a cache or an environment, whatever its name.
	cacheMarkers = []string{"CACHEDIR.TAG", "conda-meta"}
	// virtualenvParts are what Python puts in a virtualenv. The directory may hold the run's work too, as after "python -m venv .".
	virtualenvParts = []string{virtualenvMarker, "bin", "lib", "lib64", "include", "share", "etc", "man", ".gitignore"}
)

const virtualenvMarker = "pyvenv.cfg"

func containsAny(dir nofollow.Dir, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := dir.Lstat(name)
		return err == nil
	})
}

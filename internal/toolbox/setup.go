package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
)

// settings are the result of applying a toolboxrpc.Setup to this image.
type settings struct {
	interpreters process.Interpreters
	env          map[string]string
	caBundle     string
}

func (s *Server) configure(ctx context.Context, setup toolboxrpc.Setup) (toolboxrpc.Reply, error) {
	env := map[string]string{}
	if setup.Inherit {
		env = process.InheritedEnv(setup.Withheld)
	}
	for name, value := range setup.Env {
		if !backend.ValidVariable(name, value) {
			return toolboxrpc.Reply{}, fmt.Errorf("the variable %q cannot be set; give toolbox.env names without = and values without NUL", name)
		}
	}
	maps.Copy(env, setup.Env)
	found := process.FindInterpreters(ctx, s.sandbox, env)
	if s.backend == sandbox.Landlock {
		found.EmulateWhoami()
	}
	s.settings.Store(&settings{interpreters: found, env: env, caBundle: setup.CABundle})
	return toolboxrpc.Reply{Abilities: toolboxrpc.Abilities{
		Python: found.Python != "", Shell: found.Shell != "", PlainShell: path.Base(found.Shell) == "sh",
		Unwritable: s.unwritable(setup.Volumes),
	}}, nil
}

func (s *Server) seed(contents map[string][]byte, modes map[string]fs.FileMode) error {
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		// With HideContent, Write does not refuse because of what the file holds now.
		content := files.Rewrite{Text: string(contents[name]), Verbatim: true, HideContent: true}
		_, err := s.files.Write(path.Clean(name), content, "")
		// A pod that was lost while it filled the workspace may have left the file read-only.
		if errors.Is(err, fs.ErrPermission) {
			_ = s.files.Chmod(path.Clean(name), 0o644) // If this fails, so does the second write.
			_, err = s.files.Write(path.Clean(name), content, "")
		}
		if err != nil {
			return err
		}
	}
	for name, mode := range modes {
		if err := s.files.Chmod(path.Clean(name), mode); err != nil {
			return err
		}
	}
	return nil
}

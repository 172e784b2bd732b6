package toolbox

import (
	"context"
	"fmt"
	"maps"
	"path"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// settings are what a Setup comes to in this image.
type settings struct {
	process.Interpreters
	env      map[string]string
	caBundle string
}

func (s *Server) configure(ctx context.Context, setup wire.Setup) (wire.Reply, error) {
	env := map[string]string{}
	if setup.Inherit {
		env = process.Inherited(setup.Withheld)
	}
	for name, value := range setup.Env {
		if !sandbox.ValidVariable(name, value) {
			return wire.Reply{}, fmt.Errorf("the variable %q cannot be set; give toolbox.env names without = and values without NUL", name)
		}
	}
	maps.Copy(env, setup.Env)
	found := process.FindInterpreters(ctx, s.sandbox, env)
	if s.backend == sandbox.Landlock {
		found.NameUser()
	}
	s.settings.Store(&settings{Interpreters: found, env: env, caBundle: setup.CABundle})
	return wire.Reply{Abilities: wire.Abilities{
		Python: found.Python != "", Shell: found.Shell != "", PlainShell: path.Base(found.Shell) == "sh",
		Unwritable: s.unwritable(setup.Volumes),
	}}, nil
}

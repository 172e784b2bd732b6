package workdir

import (
	"context"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// SetUp configures the environment of the toolbox's processes, and removes the tools whose interpreter the image lacks.
func (w *Workdir) SetUp(ctx context.Context, injected *gatewayrpc.Injected) error {
	setup := toolboxrpc.Setup{Env: map[string]string{}, Inherit: injected != nil, CABundle: w.Network.Proxy.CABundle() + w.Authorities}
	if injected != nil {
		setup.Withheld = injected.Names
	}
	if w.Session.Spec.Toolbox != nil {
		for _, variable := range w.Session.Spec.Toolbox.Env {
			setup.Env[variable.Name] = variable.Value
		}
	}
	setup.Volumes = w.writableVolumes()
	capabilities, err := w.Toolbox.Configure(ctx, setup)
	if err != nil {
		return err
	}
	if err := w.reportUnwritable(ctx, capabilities.Unwritable); err != nil {
		return err
	}

	image := policy.Image{PlainShell: capabilities.PlainShell}
	if !capabilities.Python {
		image.Unserved = append(image.Unserved, tool.RunPython)
	}
	if !capabilities.Shell {
		image.Unserved = append(image.Unserved, tool.RunCommand)
	}
	removed := image.Unserved
	if gate := w.Session.Lease.Current().Gate; gate != nil {
		offered := tool.Names(gate.Tools())
		removed = slices.DeleteFunc(slices.Clone(removed), func(name string) bool { return !slices.Contains(offered, name) })
	}
	w.Session.Lease.SetImage(image)
	if len(removed) == 0 {
		return nil
	}
	return w.Session.Progress.Warn(ctx, v1alpha1.ReasonToolsLeftOut,
		"The model is not given %s, as the toolbox's image lacks the interpreter on its PATH.", strings.Join(removed, " or "))
}

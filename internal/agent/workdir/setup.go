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

// SetUp gives processes their environment, and leaves out of the run the tools that the image has no interpreter for.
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
	can, err := w.Toolbox.Configure(ctx, setup)
	if err != nil {
		return err
	}
	if err := w.reportUnwritable(ctx, can.Unwritable); err != nil {
		return err
	}

	image := policy.Image{PlainShell: can.PlainShell}
	if !can.Python {
		image.Unserved = append(image.Unserved, tool.RunPython)
	}
	if !can.Shell {
		image.Unserved = append(image.Unserved, tool.RunCommand)
	}
	missed := image.Unserved
	if gate := w.Session.Lease.Current().Gate; gate != nil {
		offered := tool.Names(gate.Tools())
		missed = slices.DeleteFunc(slices.Clone(missed), func(name string) bool { return !slices.Contains(offered, name) })
	}
	w.Session.Lease.SetImage(image)
	if len(missed) == 0 {
		return nil
	}
	return w.Session.Progress.Warn(ctx, v1alpha1.ReasonToolsLeftOut,
		"The model is not given %s, as the toolbox's image lacks the interpreter on its PATH.", strings.Join(missed, " or "))
}

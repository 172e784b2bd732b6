package agent

import (
	"context"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// setUpToolbox gives processes their environment, and leaves out of the run what the image cannot serve.
func (a *agent) setUpToolbox(ctx context.Context, injected *gatewayrpc.Injected) error {
	setup := toolboxrpc.Setup{Env: map[string]string{}, Inherit: injected != nil, CABundle: a.Network.Proxy.CABundle() + a.Authorities}
	if injected != nil {
		setup.Withheld = injected.Names
	}
	if a.spec.Toolbox != nil {
		for _, variable := range a.spec.Toolbox.Env {
			setup.Env[variable.Name] = variable.Value
		}
	}
	setup.Volumes = a.writableVolumes()
	can, err := a.Toolbox.Configure(ctx, setup)
	if err == nil {
		err = a.reportUnwritable(ctx, can.Unwritable)
	}
	if err != nil {
		return err
	}

	a.image.PlainShell = can.PlainShell
	if !can.Python {
		a.image.Unserved = append(a.image.Unserved, tool.RunPython)
	}
	if !can.Shell {
		a.image.Unserved = append(a.image.Unserved, tool.RunCommand)
	}
	missed := a.image.Unserved
	if t := a.lease.terms(); t.gate != nil {
		offered := tool.Names(t.gate.Tools())
		missed = slices.DeleteFunc(slices.Clone(missed), func(name string) bool { return !slices.Contains(offered, name) })
		t.gate = t.gate.For(a.image)
		a.lease.replace(t)
	}
	if len(missed) == 0 {
		return nil
	}
	return a.warn(ctx, v1alpha1.ReasonToolsLeftOut,
		"The model is not given %s, as the toolbox's image lacks the interpreter on its PATH.", strings.Join(missed, " or "))
}

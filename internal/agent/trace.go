package agent

import (
	"cmp"
	"context"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/loop"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// trace begins this pod's part of the run's trace. The function that it returns ends the trace, unless a later pod may go on.
func (a *agent) trace(gateway *finishRecorder, relay bool) (end func()) {
	s, tracer := a.session, a.config.Tracer
	if tracer == nil {
		return func() {}
	}
	tracer.Begin(tracing.Run{
		Name: s.Run.Name, Namespace: s.Run.Namespace, UID: string(s.Run.UID), Spec: s.Spec, HasTool: a.hasTool, Gateway: gateway, Relay: relay,
	}, s.Journal.All())
	return func() {
		finish := gateway.accepted
		if finish.Phase == "" && s.Persistent() {
			return
		}
		if finish.Phase == "" {
			finish.Phase, finish.Reason, finish.Usage = v1alpha1.RunFailed, cmp.Or(finish.Reason, v1alpha1.ReasonAgentError), s.Usage.Total()
		}
		tracer.End(finish)
	}
}

func (a *agent) hasTool(name string) bool {
	known := append(tool.Builtin(), tool.Publisher())
	if gate := a.dispatcher.WithMCPTools(a.session.Lease.Current().Gate); gate != nil {
		known = append(known, loop.OfferedTools(gate)...)
	}
	_, found := tool.Find(known, name)
	return found
}

// finishRecorder keeps the report of the run's end that the gateway has accepted. The journal's end may differ from it.
type finishRecorder struct {
	session.Gateway
	accepted gatewayrpc.Finish
}

func (g *finishRecorder) Finish(ctx context.Context, finish gatewayrpc.Finish) error {
	err := g.Gateway.Finish(ctx, finish)
	if err == nil {
		g.accepted = finish
	}
	return err
}

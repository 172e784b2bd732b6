package agent

import (
	"cmp"
	"context"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// trace begins this pod's part of the run's trace. What it returns ends the trace, unless a later pod may go on.
func (a *agent) trace() (end func()) {
	if a.Tracer == nil {
		return func() {}
	}
	a.Tracer.Begin(tracing.Run{Name: a.self.Name, Namespace: a.self.Namespace, UID: string(a.self.UID), Spec: a.spec, HasTool: a.hasTool}, a.Journal.All())
	gateway := &overheardGateway{Gateway: a.Gateway}
	a.Gateway = gateway
	return func() {
		finish := gateway.acknowledged
		if finish.Phase == "" && a.persistent() {
			return
		}
		if finish.Phase == "" {
			finish.Phase, finish.Reason, finish.Usage = v1alpha1.RunFailed, cmp.Or(finish.Reason, v1alpha1.ReasonAgentError), a.conversation.Usage()
		}
		a.Tracer.End(finish)
	}
}

func (a *agent) hasTool(name string) bool {
	known := tool.Builtin()
	if gate := a.lease.terms().gate; gate != nil {
		known = append(known, offeredTools(gate)...)
	}
	_, found := tool.Find(known, name)
	return found
}

// overheardGateway keeps the report of the end that the cluster has taken. The journal's own end may yet be corrected.
type overheardGateway struct {
	Gateway
	acknowledged gatewayrpc.Finish
}

func (g *overheardGateway) Finish(ctx context.Context, finish gatewayrpc.Finish) error {
	err := g.Gateway.Finish(ctx, finish)
	if err == nil {
		g.acknowledged = finish
	}
	return err
}

// tracedClient gives each request to a model a span.
type tracedClient struct {
	*model.Client
	spec   v1alpha1.Model
	tracer *tracing.Tracer
}

func (c tracedClient) Complete(ctx context.Context, request model.Request) (model.Reply, error) {
	return c.tracer.Chat(ctx, c.spec, request, c.Client.Complete)
}

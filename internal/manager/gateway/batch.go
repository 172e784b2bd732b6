package gateway

import (
	"context"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
)

func batchTopic(namespace, name string) topic {
	return topic{v1alpha1.AgentBatchKind, namespace, name}
}

// unlessHeld keeps an answer pending while the run's batch has no room for it. Otherwise, deciding many Approvals at
// once would set more runs to work than the batch's parallelism allows.
func (g *gateway) unlessHeld(ctx context.Context, run *v1alpha1.AgentRun, answer gatewayrpc.Answer) (gatewayrpc.Answer, error) {
	held, err := objectcache.HeldByBatch(ctx, g.Client, run)
	if held || err != nil {
		return gatewayrpc.Answer{Name: answer.Name, UID: answer.UID, Phase: v1alpha1.ApprovalPending}, err
	}
	return answer, nil
}

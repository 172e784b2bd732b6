package agent

import (
	"context"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// approver puts dispatch's questions to the gateway. The time that this takes is not active time.
type approver struct {
	session *session.Session
	store   *outputs.Store
}

func (a approver) Ask(ctx context.Context, ask gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	defer a.session.Clock.Pause()()
	return a.session.Gateway.Ask(ctx, ask)
}

func (a approver) Poll(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	defer a.session.Clock.Pause()()
	return a.session.Gateway.Await(ctx, ref)
}

func (a approver) Claim(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	defer a.session.Clock.Pause()()
	return a.session.Gateway.Claim(ctx, ref)
}

// Wait stores the work so far if the decision takes long, and then parks a run that has persistence.
func (a approver) Wait(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	defer a.session.Clock.Pause()()
	waiting, decided := context.WithCancel(ctx)
	defer decided()
	go a.store.SnapshotAfterWait(waiting)
	if a.session.Persistent() {
		park := time.AfterFunc(a.session.Spec.Persistence.WithDefaults().ParkAfter.Duration, func() { a.session.Shutdown.Request(session.ErrParked) })
		defer park.Stop()
	}
	for {
		answer, err := a.session.Gateway.Await(ctx, ref)
		if err != nil || answer.Phase != v1alpha1.ApprovalPending {
			return answer, err
		}
	}
}

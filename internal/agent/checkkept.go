package agent

import (
	"context"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// maxWarnings is how many answers go back to the model because some of its work would not be kept.
const maxWarnings = 2

// checkKept lets an answer end the run, unless the model should first hear of work that would not be kept.
// The model is not told the same thing twice, nor when the limits would leave it no turn to answer in.
func (l loop) checkKept(ctx context.Context, s conversation.State, given *answer) (*answer, error) {
	if s.Warnings >= maxWarnings || withinLimits(l.conversation.Usage(), l.lease.terms().limits, l.models[s.Model].Model) != nil {
		return given, nil
	}
	l.snapshots.mu.Lock()
	defer l.snapshots.mu.Unlock()
	left := l.listOutputs(ctx)
	if !l.usesS3() && !left.surelyFits() {
		_, left = l.packToFit(ctx, left)
	}
	warning := left.warning()
	if warning == "" || warning == s.Warning || ctx.Err() != nil || l.toolboxLost() {
		return given, nil
	}
	return nil, l.correct(journal.WorkNotKept, "%s", warning)
}

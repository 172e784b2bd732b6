package policycmd

import (
	"context"
	"errors"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
)

// checkAnswer makes sure that --answer is given for ask_user, and for no other tool.
func (c *callCommand) checkAnswer(gate *policy.Gate, name string) error {
	switch t, exists := gate.Tool(name); {
	case t.AsksUser() && strings.TrimSpace(c.answer) == "":
		return errors.New("ask_user needs a person's answer; give it with --answer TEXT")
	case exists && !t.AsksUser() && c.answer != "":
		return errors.New("--answer is only for the built-in ask_user; to approve another call, give --approve")
	}
	return nil
}

func (c *callCommand) approver() dispatch.Approver {
	if c.answer != "" {
		return flagAnswerer{flagApprover: true, text: c.answer}
	}
	return flagApprover(c.approve)
}

// flagAnswerer answers a call of ask_user at once, as --answer says.
type flagAnswerer struct {
	flagApprover
	text string
}

func (a flagAnswerer) Claim(ctx context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	answer, err := a.flagApprover.Claim(ctx, ref)
	answer.Comment = a.text
	return answer, err
}

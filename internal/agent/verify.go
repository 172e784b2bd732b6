package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// verify runs spec.verify.command as the call with this id. Its result says whether it passed.
func (a *agent) verify(ctx context.Context, id string) error {
	spec := a.spec.Verify
	if err := a.record(journal.Entry{Type: journal.Verify, Call: id, Text: spec.Command}); err != nil {
		return err
	}
	arguments, _ := json.Marshal(tool.Args{ // a string and a number always encode
		tool.CommandArg: spec.Command, "timeout_seconds": cmp.Or(spec.TimeoutSeconds, v1alpha1.DefaultVerifySeconds),
	})
	c := a.restore(&call{Call: journal.Call{ID: id, Name: tool.RunCommand, Arguments: string(arguments)}, judgedBy: (*policy.Gate).ForVerify})
	err := a.run(ctx, c)
	if why, refused := errors.AsType[refusal](err); refused {
		if c.verdict.Action == v1alpha1.ActionBlock {
			why = refusal("It is blocked: " + c.verdict.Explain() + ".")
		}
		// The model can do nothing about that.
		return errors.Join(failure(v1alpha1.ReasonVerifyFailed, "spec.verify.command could not run. %s", why), a.recordRefusal(c, err))
	}
	return err
}

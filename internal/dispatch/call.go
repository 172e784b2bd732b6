package dispatch

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxComplaint bounds what a result repeats of a validation error.
const maxComplaint = 2000

// call is a Request on its way to a Result.
type call struct {
	Request
	// args are the parsed Arguments, with their defaults.
	args tool.Args
	// deps are those that the call was last judged with. The tool gets the same, even if another call has changed them since.
	deps    map[string]any
	verdict policy.Verdict

	approvals approvals
	// pending is the Approval that the call waits for, if any.
	pending *pendingApproval
	// lastPhase and lastComment are those of the call's latest Approval.
	lastPhase   v1alpha1.ApprovalPhase
	lastComment string
	// userAnswer is a person's answer to a call of ask_user, once there is one.
	userAnswer string
	// edited says that a person has replaced the Arguments.
	edited bool
	// notes are added to the result. They hold people's comments and edits.
	notes string
	// precedesLockHolder says that CallAll was given this call before history.lockHolder, so this call must not wait for that one.
	precedesLockHolder bool

	// publication is set for a call of tool.Publish.
	publication *policy.Publication

	result Result
}

// refusal is why a call does not run. It becomes the call's result.
type refusal string

func (r refusal) Error() string { return string(r) }

// Parse returns the arguments with their defaults, if they fit a tool. The error is worded for a model.
func (r Request) Parse(t tool.Tool) (tool.Args, error) {
	args, err := r.parseJSON()
	if err != nil {
		return nil, err
	}
	if args, err = t.Prepare(args); err != nil {
		return nil, invalid(err)
	}
	return args, nil
}

func (r Request) parseJSON() (tool.Args, error) {
	args, err := tool.ParseArgs([]byte(r.Arguments))
	switch {
	case r.Defect != "":
		return args, refusal(r.Defect)
	case err != nil:
		return nil, refusal("The arguments are not a JSON object, so the call did not run: " + err.Error())
	}
	return args, nil
}

func invalid(err error) refusal { return refusal(text.Cut(err.Error(), maxComplaint)) }

// gateFor returns the gate that judges this call, or nil while no policy is in force.
func (d *Dispatcher) gateFor(c *call, inForce *policy.Gate) *policy.Gate {
	gate := d.WithMCPTools(inForce)
	if gate == nil || c.AdaptGate == nil {
		return gate
	}
	return c.AdaptGate(gate)
}

func (c *call) policyCall() policy.Call { return policy.Call{Tool: c.Tool, Args: c.args, Deps: c.deps} }

func (c *call) outcome() Result {
	result := c.result
	result.Verdict = c.verdict
	return result
}

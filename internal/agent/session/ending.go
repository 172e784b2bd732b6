package session

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/usage"
)

// Ending is how a run ends. It is an error, so that any step can return it.
type Ending struct {
	// Phase is empty if only the pod ends. The manager then decides what becomes of the run.
	Phase v1alpha1.RunPhase
	gatewayrpc.Cause
}

func (e *Ending) Error() string { return e.Message }

// NewEnding returns an Ending.
func NewEnding(phase v1alpha1.RunPhase, reason, message string) *Ending {
	return &Ending{Phase: phase, Cause: gatewayrpc.Cause{Reason: reason, Message: message}}
}

// Failure returns the Ending of a run that fails.
func Failure(reason, format string, args ...any) *Ending {
	return NewEnding(v1alpha1.RunFailed, reason, fmt.Sprintf(format, args...))
}

// The endings that come from outside the run's work.
var (
	ErrCancelled   = NewEnding(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "The run was cancelled.")
	ErrPodStopping = NewEnding("", v1alpha1.ReasonPodLost, "The pod was told to stop.")
	ErrParked      = NewEnding("", v1alpha1.ReasonParked, "The run waits for a person without a pod.")
	ErrSuspended   = NewEnding("", v1alpha1.ReasonSuspended, "The run was suspended.")
)

// EndingOf returns how a run ends whose work returned err.
func EndingOf(err error) *Ending {
	if e, ok := errors.AsType[*Ending](err); ok {
		return e
	}
	if limit, ok := errors.AsType[*usage.LimitError](err); ok {
		return NewEnding(v1alpha1.RunFailed, limit.Reason, limit.Message)
	}
	switch {
	case err == nil:
		return NewEnding(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted, "The model gave its answer.")
	case errors.Is(err, toolboxrpc.ErrLost):
		return NewEnding("", v1alpha1.ReasonPodFailed, "The toolbox container stopped.")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return Failure(v1alpha1.ReasonVolumeFull, "There is no room left for the journal; create a new run with a larger spec.persistence.size. While %v.", err)
	default:
		return Failure(v1alpha1.ReasonAgentError, "%v", err)
	}
}

// And returns the ending with a later error added. The error replaces a success. Any other ending keeps its reason.
func (e *Ending) And(err error) *Ending {
	later := EndingOf(err)
	switch {
	case err == nil, strings.Contains(e.Message, later.Message):
		return e
	case e.Phase == v1alpha1.RunSucceeded:
		return later
	default:
		return NewEnding(e.Phase, e.Reason, e.Message+" "+later.Message)
	}
}

package agent

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

// ending is how a run ends. As an error, it carries that up from wherever it was decided.
type ending struct {
	phase v1alpha1.RunPhase
	gatewayrpc.Cause
}

func (e *ending) Error() string { return e.Message }

func newEnding(phase v1alpha1.RunPhase, reason, message string) *ending {
	return &ending{phase: phase, Cause: gatewayrpc.Cause{Reason: reason, Message: message}}
}

func failure(reason, format string, args ...any) *ending {
	return newEnding(v1alpha1.RunFailed, reason, fmt.Sprintf(format, args...))
}

var (
	errCancelled   = newEnding(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "The run was cancelled.")
	errPodStopping = newEnding("", v1alpha1.ReasonPodLost, "The pod was told to stop.")
	errParked      = newEnding("", v1alpha1.ReasonParked, "The run waits for a person without a pod.")
	errSuspended   = newEnding("", v1alpha1.ReasonSuspended, "The run was suspended.")
)

// endingOf returns the ending of work that returned err.
func endingOf(err error) *ending {
	if e, ok := errors.AsType[*ending](err); ok {
		return e
	}
	switch {
	case err == nil:
		return newEnding(v1alpha1.RunSucceeded, v1alpha1.ReasonCompleted, "The model gave its answer.")
	case errors.Is(err, toolboxrpc.ErrLost):
		return newEnding("", v1alpha1.ReasonPodFailed, "The toolbox container stopped.")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return failure(v1alpha1.ReasonVolumeFull, "There is no room left for the journal; create a new run with a larger spec.persistence.size. While %v.", err)
	default:
		return failure(v1alpha1.ReasonAgentError, "%v", err)
	}
}

// and adds a later trouble, if there is one, to an ending. It spoils a success, but does not hide an earlier failure.
func (e *ending) and(trouble error) *ending {
	switch later := endingOf(trouble); {
	case trouble == nil, strings.Contains(e.Message, later.Message):
		return e
	case e.phase == v1alpha1.RunSucceeded:
		return later
	default:
		return newEnding(e.phase, e.Reason, e.Message+" "+later.Message)
	}
}

package agentrun

import (
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// chooseSandbox returns the first allowed backend that the cluster supports. It skips bubblewrap only after bubblewrap
// has failed on every node, so that an unfinished proof causes no fallback.
func chooseSandbox(allowed []v1alpha1.Sandbox, bubblewrap nodes.Bubblewrap) (podspec.Sandbox, *problem) {
	for _, backend := range allowed {
		switch {
		case backend != v1alpha1.SandboxBubblewrap:
			return podspec.Sandbox{Backend: backend}, nil
		case bubblewrap.Unavailable == "":
			return podspec.Sandbox{Backend: backend, Needs: bubblewrap.Needs}, nil
		}
	}
	message := "The run's policies have no entry of sandbox.backends in common."
	if len(allowed) > 0 {
		message = "The policy allows only bubblewrap, which works on no node; see kubectl gatehouse doctor. " + bubblewrap.Unavailable
	}
	return podspec.Sandbox{}, &problem{v1alpha1.ReasonSandboxUnavailable, message}
}

// checkSandbox returns a problem if a started run's policies no longer allow the sandbox that it uses.
func checkSandbox(allowed []v1alpha1.Sandbox, used v1alpha1.Sandbox) *problem {
	if used == "" || slices.Contains(allowed, used) {
		return nil
	}
	return &problem{v1alpha1.ReasonSandboxUnavailable, fmt.Sprintf(
		"The run is confined by %s, which sandbox.backends no longer allows; allow it again, or cancel the run.", used)}
}

package node

import (
	"crypto/sha256"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// proofTask is a sandbox to test on a node, and the field of the node's record that takes the result.
type proofTask struct {
	sandbox nodes.Sandbox
	proof   *nodes.Proof
}

// remainingProofs returns the sandboxes that have not passed and are worth testing.
func remainingProofs(record *nodes.Record) (open []proofTask) {
	if record.Bubblewrap().Outcome != nodes.Passed {
		open = append(open, proofTask{nodes.BubblewrapSeccomp, &record.Seccomp})
		if record.Seccomp.Outcome == nodes.Failed && record.AppArmor.Cause != nodes.NoAppArmor {
			open = append(open, proofTask{nodes.BubblewrapAppArmor, &record.AppArmor})
		}
	}
	if record.Landlock.Outcome != nodes.Passed {
		open = append(open, proofTask{nodes.Landlock, &record.Landlock})
	}
	return open
}

// podName differs for each try and each basis, so that a pod's result is counted only once.
func (t proofTask) podName(node string, record *nodes.Record) string {
	sum := sha256.Sum256(fmt.Append(nil, node, record.With, record.Since.Unix(), t.sandbox, t.proof.Tries))
	return fmt.Sprintf("gatehouse-proof-%x", sum[:8])
}

// due returns when the next try may start.
func (t proofTask) due() time.Time {
	if t.proof.Tries == 0 {
		return time.Time{}
	}
	first, longest := 2*time.Second, 2*time.Minute
	if t.proof.Outcome == nodes.Failed {
		first, longest = 10*time.Second, 30*time.Minute
	}
	return t.proof.Time.Add(min(first<<min(t.proof.Tries-1, 10), longest))
}

// end records a try. An inconclusive try does not replace an earlier failure.
func (t proofTask) end(result nodes.Proof, now time.Time) {
	if result.Outcome == nodes.Pending && t.proof.Outcome == nodes.Failed {
		result = *t.proof
	}
	result.Tries, result.Time = t.proof.Tries+1, now
	*t.proof = result
}

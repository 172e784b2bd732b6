package nodes

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Annotation holds a node's Record, as JSON. Remove it to repeat the node's proofs.
const Annotation = "gatehouse.dev/sandboxes"

// Record is what was proved on a node.
type Record struct {
	With Basis `json:"with"`
	// Since is when the proofs for this basis began.
	Since time.Time `json:"since"`

	// Seccomp is the proof of bubblewrap under the seccomp profile. AppArmor is the proof under both profiles, which
	// runs only if Seccomp has failed.
	Seccomp  Proof `json:"bubblewrap"`
	AppArmor Proof `json:"bubblewrapWithAppArmor,omitzero"`
	Landlock Proof `json:"landlock"`
}

// Basis holds the inputs of the proofs. When any of them changes, the proofs are repeated.
type Basis struct {
	BootID          string `json:"bootID"`
	Image           string `json:"image"`
	SeccompProfile  string `json:"seccompProfile"`
	AppArmorProfile string `json:"appArmorProfile"`
	// InstallsSeccomp and InstallsAppArmor say whether the node installer provides these profiles.
	InstallsSeccomp  bool `json:"installsSeccomp,omitempty"`
	InstallsAppArmor bool `json:"installsAppArmor,omitempty"`
}

// Outcome is the state of a proof.
type Outcome string

// The outcomes.
const (
	// Pending means that the proof has not ended, or could not be run.
	Pending Outcome = "Pending"
	Passed  Outcome = "Passed"
	Failed  Outcome = "Failed"
)

// Proof is the result of trying one sandbox.
type Proof struct {
	Outcome Outcome `json:"outcome"`
	Cause   Cause   `json:"cause,omitempty"`
	// Message has the cause in words, and the remedy.
	Message string `json:"message,omitempty"`
	// Tries counts the finished tries. Time is when the last try ended.
	Tries int       `json:"tries,omitempty"`
	Time  time.Time `json:"time,omitzero"`
}

// Cause is the kind of reason why a proof has not passed.
type Cause string

// The causes.
const (
	// NotConfined means that the toolbox ran, and found that the sandbox does not confine.
	NotConfined    Cause = "NotConfined"
	ProfileMissing Cause = "ProfileMissing"
	NoAppArmor     Cause = "NoAppArmor"
	// NotTried means that the proof's pod could not run.
	NotTried Cause = "NotTried"
)

// Read returns a node's record, or an empty one if the annotation is missing or damaged.
func Read(node *corev1.Node) Record {
	var record Record
	if json.Unmarshal([]byte(node.Annotations[Annotation]), &record) != nil {
		return Record{}
	}
	return record
}

// Bubblewrap combines the two proofs of bubblewrap into one result.
func (r Record) Bubblewrap() Proof {
	first, second := r.Seccomp, r.AppArmor
	switch {
	case first.Outcome != Failed:
		return first
	case second.Outcome == Passed:
		return second
	case second.Outcome != Failed:
		first.Outcome = Pending
	}
	if second.Message != "" && second.Cause != NoAppArmor && first.Cause != ProfileMissing {
		first.Message += " With the AppArmor profile: " + second.Message
	}
	return first
}

package nodes

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Annotation holds a node's Record, as JSON. Removing it has the node proved again.
const Annotation = "gatehouse.dev/sandboxes"

// Record is what was proved on a node.
type Record struct {
	With Basis `json:"with"`
	// Since is when proving with this basis began.
	Since time.Time `json:"since"`

	// Seccomp is bubblewrap under the seccomp profile. AppArmor is bubblewrap under both profiles,
	// which is tried only where the first has failed.
	Seccomp  Proof `json:"bubblewrap"`
	AppArmor Proof `json:"bubblewrapWithAppArmor,omitzero"`
	Landlock Proof `json:"landlock"`
}

// Basis is what a proof depends on. When any of it changes, the node is proved again.
type Basis struct {
	BootID          string `json:"bootID"`
	Image           string `json:"image"`
	SeccompProfile  string `json:"seccompProfile"`
	AppArmorProfile string `json:"appArmorProfile"`
	// InstallsSeccomp and InstallsAppArmor say whether the node installer provides these profiles.
	InstallsSeccomp  bool `json:"installsSeccomp,omitempty"`
	InstallsAppArmor bool `json:"installsAppArmor,omitempty"`
}

// Outcome is how a proof stands.
type Outcome string

// The outcomes.
const (
	// Pending says nothing about the node: the proof has not ended, or could not be made.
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
	// Tries counts those that have ended, the last of them at Time.
	Tries int       `json:"tries,omitempty"`
	Time  time.Time `json:"time,omitzero"`
}

// Cause is the kind of reason why a proof has not passed.
type Cause string

// The causes.
const (
	// NotConfined is the toolbox's own verdict.
	NotConfined    Cause = "NotConfined"
	ProfileMissing Cause = "ProfileMissing"
	NoAppArmor     Cause = "NoAppArmor"
	// NotTried is for what kept the proof's pod from doing its work.
	NotTried Cause = "NotTried"
)

// Read returns a node's record, which is empty if it has none that can be read.
func Read(node *corev1.Node) Record {
	var record Record
	if json.Unmarshal([]byte(node.Annotations[Annotation]), &record) != nil {
		return Record{}
	}
	return record
}

// Bubblewrap sums up the two proofs of bubblewrap.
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

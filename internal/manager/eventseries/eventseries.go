// Package eventseries keeps Events with different messages apart.
//
// client-go merges an Event into an earlier one if their reason, their action and their objects are the same, and keeps
// the earlier message. The objects are compared with their resource versions, so an Event that follows a write to its
// object is never merged. Record any other Event through ByMessage.
package eventseries

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"gatehouse.dev/gatehouse/internal/text"
)

// maxMessage leaves room for the note of a cut in the 1,024 bytes beyond which the API server refuses an Event.
const maxMessage = 990

// ByMessage is a recorder whose Events form a series only while their message is the same.
type ByMessage struct{ Next events.EventRecorder }

// Eventf puts a digest of the message in the Event's related object. Of the fields that client-go compares, only that one
// is neither printed by kubectl nor used to select Events. An Event that has a related object is left as it is.
func (r ByMessage) Eventf(regarding, related runtime.Object, kind, reason, action, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if related == nil {
		related = &corev1.ObjectReference{FieldPath: fmt.Sprintf("note{%.8x}", sha256.Sum256([]byte(message)))}
	}
	r.Next.Eventf(regarding, related, kind, reason, action, "%s", text.Cut(message, maxMessage))
}

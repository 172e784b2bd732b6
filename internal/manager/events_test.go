package manager_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// warnings returns the messages of the namespace's warning Events that have a reason.
func warnings(reason string) (messages []string, err error) {
	var list eventsv1.EventList
	err = admin.List(ctx, &list, client.InNamespace(namespace))
	for _, event := range list.Items {
		if event.Type == corev1.EventTypeWarning && event.Reason == reason {
			messages = append(messages, event.Note)
		}
	}
	return messages, err
}

var _ = It("An agent's warnings with one reason form an Event for each message", func() {
	a := startRun("warned")
	for _, message := range []string{"first", "second", "second", "third"} {
		Expect(a.Progress(ctx, gatewayrpc.Progress{Warning: gatewayrpc.Cause{Reason: v1alpha1.ReasonToolsLeftOut, Message: message}})).To(Succeed())
	}
	Eventually(warnings).WithArguments(v1alpha1.ReasonToolsLeftOut).Should(ConsistOf("first", "second", "third"))
})

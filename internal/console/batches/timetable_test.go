package batches

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func TestBatches(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Console batches")
}

var _ = DescribeTable("A timetable is put in words only if they are exact", func(schedule, words string) {
	Expect(inWords(schedule)).To(Equal(words))
},
	Entry(nil, "0 3 * * *", "Every day at 03:00"),
	Entry(nil, "@weekly", "Every Sunday at 00:00"),
	Entry(nil, "30  9 * * MON-5,0", "Every Monday to Friday, Sunday at 09:30"),
	Entry(nil, "5 0 15 * *", "On day 15 of the month at 00:05"),
	Entry(nil, "* * * * *", "Every minute"),
	Entry(nil, "*/15 * * * *", "Every 15 minutes"),
	Entry(nil, "7 * * * *", "Every hour at minute 7"),
	Entry(nil, "10 */6 * * *", "Every 6 hours from 00:10"),
	Entry(nil, "*/7 * * * *", ""),
	Entry(nil, "*/15 * * * 1", ""),
	Entry(nil, "0 3 1 * 1", ""),
	Entry(nil, "0 3 * 6 *", ""),
	Entry(nil, "0 3 * * 1-5/2", ""),
	Entry(nil, "0 3,4 * * *", ""),
	Entry(nil, "@yearly", ""),
)

var _ = DescribeTable("A schedule's state", func(status metav1.ConditionStatus, reason string, overdue time.Duration, label string) {
	now := time.Now()
	s := &v1alpha1.AgentSchedule{Status: v1alpha1.AgentScheduleStatus{
		Conditions:       []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: status, Reason: reason}},
		NextScheduleTime: &metav1.Time{Time: now.Add(-overdue)},
	}}
	Expect(stateOfSchedule(s, now).label).To(Equal(label))
},
	Entry(nil, metav1.ConditionTrue, v1alpha1.ReasonScheduled, time.Second, "Scheduled"),
	Entry(nil, metav1.ConditionTrue, v1alpha1.ReasonScheduled, time.Hour, "Late"),
	Entry(nil, metav1.ConditionTrue, v1alpha1.ReasonStartHeld, -time.Hour, "Held"),
	Entry(nil, metav1.ConditionTrue, v1alpha1.ReasonStartMissed, -time.Hour, "Missed"),
	Entry(nil, metav1.ConditionFalse, v1alpha1.ReasonInvalid, time.Hour, "Stuck"),
)

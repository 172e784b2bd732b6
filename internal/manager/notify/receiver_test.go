package notify_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager/notify"
)

var _ = DescribeTable("An invalid receiver is refused with the cause and the fix", func(name, values, want string) {
	_, err := notify.ParseReceiver(name, []byte(`{"dir":"/hook",`+values+`}`))
	Expect(err).To(MatchError(And(ContainSubstring("notifications.receivers."+name), ContainSubstring(want))))
},
	Entry(nil, "My/Team", `"events":["run.failed"]`, "lower-case letters"),
	Entry(nil, "sre", `"format":"slack"`, "list some of [approval.pending"),
	Entry(nil, "sre", `"events":["runs.failed"]`, "run.failed"),
	Entry(nil, "sre", `"events":["run.failed"],"format":"teams"`, "write json or slack"),
	Entry(nil, "sre", `"events":["run.failed"],"namespace":["a"]`, "namespaces"),
	Entry(nil, "sre", `"events":["run.failed"],"namespaces":[]`, "remove it for all"),
	Entry(nil, "sre", `"events":["run.failed"],"namespaces":["team-*"]`, "not a pattern"),
	Entry(nil, "sre", `"events":["run.failed"],"selector":"team: web"`, "as for kubectl -l"),
)

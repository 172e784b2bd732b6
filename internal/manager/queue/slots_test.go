package queue_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/queue"
)

var _ = DescribeTable("A namespace's slots are the lowest of its limits", func(limits queue.Limits, defaultStore bool, want int) {
	Expect(limits.Slots("team", defaultStore)).To(Equal(want))
},
	Entry(nil, queue.Limits{}, false, 0),
	Entry(nil, queue.Limits{Total: 9, PerNamespace: 2, Namespaces: map[string]int{"team": 20}}, false, 9),
	Entry(nil, queue.Limits{PerNamespace: 9, ArchiveBytes: 4 * gatewayrpc.MaxArchive}, false, 4),
	Entry(nil, queue.Limits{PerNamespace: 9, ArchiveBytes: 4 * gatewayrpc.MaxArchive}, true, 9),
)

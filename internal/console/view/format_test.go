package view_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/console/view"
)

var _ = DescribeTable("A duration", func(d time.Duration, shown string) { Expect(view.Duration(d)).To(Equal(shown)) },
	Entry(nil, -time.Second, "0 s"),
	Entry(nil, 250*time.Millisecond, "250 ms"),
	Entry(nil, 59_700*time.Millisecond, "1 min"),
	Entry(nil, 10*time.Minute+10*time.Second, "10 min 10 s"),
	Entry(nil, 90*time.Minute, "1 h 30 min"),
	Entry(nil, 7*24*time.Hour, "168 h"),
)

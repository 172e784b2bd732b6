package host_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

func TestHost(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Host")
}

var _ = DescribeTable("A host has one spelling", func(given, want string) {
	Expect(host.Normalize(given)).To(Equal(want))
	Expect(host.Normalize(want)).To(Equal(want))
},
	Entry(nil, "Example.COM.", "example.com"),
	Entry(nil, "Bücher.example", "xn--bcher-kva.example"),
	Entry(nil, "r3---a_b.1.example", "r3---a_b.1.example"),
	Entry(nil, "10.0.0.1.", "10.0.0.1"),
	Entry(nil, "１２７。０。０。１", "127.0.0.1"),
	Entry(nil, "[0:0::1]", "::1"),
	Entry(nil, "::FFFF:7f00:1", "127.0.0.1"),
)

var _ = It("refuses what is neither a name nor a canonical address", func() {
	for _, given := range []string{
		"", ".", "a..b", "a.b..", "*.a", "a b", "a/b", "u@a", "a:80", "a\x00", "a\n", "a\xff", "[a]", "[10.0.0.1]", "[::1", "fe80::1%eth0",
		"2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "127.0.0.01", "1.2.3.4.5", "1.2.3.256", "1.2.3.0x", "１２７.１",
		strings.Repeat("a", 64), strings.Repeat("a.", 128),
	} {
		Expect(host.Normalize(given)).Error().To(HaveOccurred(), "%q", given)
	}
})

var _ = It("knows metadata services in every form", func() {
	for _, name := range []string{
		"169.254.169.254", "169.254.170.2", "[FD00:EC2:0::254]", "Metadata.Google.Internal.", "168.63.129.16", "100.100.100.200", "192.0.0.192",
		"::ffff:169.254.169.254", "::169.254.169.254", "64:ff9b::a9fe:a9fe", "64:ff9b:1::a83f:8110", "64:ff9b:1:a9fe:a9:fe00::", "2002:a9fe:a9fe::1",
	} {
		Expect(host.IsMetadata(name)).To(BeTrue(), name)
	}
	for _, name := range []string{"metadata.example.com", "169.254.169.1", "64:ff9b::808:808", ""} {
		Expect(host.IsMetadata(name)).To(BeFalse(), name)
	}
})

package landlock

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// What a process can do under Landlock is tested in package sandbox, side by side with bubblewrap.
func TestLandlock(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Landlock")
}

var _ = DescribeTable("A kernel is refused",
	func(version int, err error, want string) {
		Expect(checkABI(version, err)).To(MatchError(MatchRegexp(want)))
	},
	Entry("without Landlock", -1, unix.ENOSYS, "no Landlock.*gVisor.*lsm="),
	Entry("with an old one", 5, nil, "ABI 5.*Linux 6.12"),
	Entry("behind an old seccomp profile", -1, unix.EPERM, "seccomp profile.*allow"),
)

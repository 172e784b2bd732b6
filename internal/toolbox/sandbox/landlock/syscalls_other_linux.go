//go:build !amd64

package landlock

var (
	olderOpenCalls, olderAttributeCalls map[uint32]signature
	obsoleteCalls                       []uint32
)

//go:build !amd64

package sandbox

var (
	olderOpenCalls, olderAttributeCalls map[uint32]form
	obsoleteCalls                       []uint32
)

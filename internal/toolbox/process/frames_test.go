package process

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

var _ = DescribeTable("Only the last frame of a line is kept, however the output is split into writes",
	func(printed, want string) {
		for _, size := range []int{1, 3, len(printed)} {
			output := headAndTail{keep: toolboxrpc.MaxWhole}
			frames := redrawFilter{out: &output}
			for piece := range slices.Chunk([]byte(printed), size) {
				_, _ = frames.Write(piece)
			}
			Expect(len(frames.frame)).To(BeNumerically("<", maxFrame))
			frames.flush()
			Expect(output.String()).To(Equal(want))
		}
	},
	Entry("a return before each frame", "a\n\r10%\r100%\nb", "a\n100%\nb"),
	Entry("a return after each frame", "a longer one\rdone\r", "done"),
	Entry("CRLF lines", "a\r\nb\r\r\n", "a\r\nb\r\n"),
	Entry("frames that end in CRLF", "1\r2\r\n", "2\n"),
	Entry("a frame that is wiped with spaces", "50%\r   \rdone\n", "done\n"),
	Entry("erase codes", "1\r\x1b[K2\x1b[2K\x1b[1G3\x1b[K\n4\r\x1b[K", "3\n"),
	Entry("a return with only codes after it", "1\r\x1b[32m2\x1b[0m\r\x1b[?25h\n", "2\n"),
	Entry("colours in a plain line", "\x1b[31m\x1b[Ka\x1b[m\x1b[K b\n", "\x1b[31m\x1b[Ka\x1b[m\x1b[K b\n"),
	Entry("backspaces", "wait \x1b[1m⠋\x1b[0m\b⠙\b \bok\n 9%\b\b\b10%\b\b\b\n", "wait ok\n10%\n"),
	Entry("steps back", "at 10%\x1b[3D20%", "at 20%"),
	Entry("what is not a control sequence", "\x1b]x\x1b[\n\x1b[1", "\x1b]x\x1b[\n\x1b[1"),
	Entry("a line too long to buffer", strings.Repeat("x", 2*maxFrame)+"\r1\r2", strings.Repeat("x", 2*maxFrame)+"\n2"),
)

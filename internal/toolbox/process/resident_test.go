//go:build linux

package process_test

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/process"
)

var _ = Describe("A resident", func() {
	var f *fixture
	var stdin, stdinWriter *os.File
	BeforeEach(func() {
		f = newFixture(nil)
		var err error
		stdin, stdinWriter, err = os.Pipe()
		Expect(err).To(Succeed())
		DeferCleanup(stdin.Close)
		DeferCleanup(stdinWriter.Close)
	})
	run := func(ctx context.Context, script string, output io.Writer) (string, error) {
		exit, err := process.Resident{Command: []string{"bash", "-c", script}, Input: stdin, Output: output}.Run(ctx, f.box, f.options)
		return exit.Text, err
	}

	It("has no timeout, keeps its two streams apart, and reports how it ended", func(ctx context.Context) {
		f.options.Timeout = time.Nanosecond
		must(stdinWriter.WriteString("question\n"))
		var output strings.Builder
		Expect(run(ctx, "read -r line; echo answer to $line; echo why >&2; exit 3", &output)).To(Equal("why\n[Exit status 3.]"))
		Expect(output.String()).To(Equal("answer to question\n"))
	})

	It("is killed when its context ends", func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := run(ctx, "touch out/started; sleep 600", io.Discard)
			ended <- err
		}()
		Eventually(f.dir + "/out/started").Should(BeAnExistingFile())
		cancel()
		Eventually(ended).Should(Receive(MatchError(context.Canceled)))
	})

	It("is stopped before the container runs out of memory", func(ctx context.Context) {
		f.options.Watch = fullMemory()
		Expect(run(ctx, "sleep 600", io.Discard)).To(ContainSubstring("1024 MiB of memory"))
	})
})

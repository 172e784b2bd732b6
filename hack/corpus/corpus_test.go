package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCorpus(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Corpus")
}

func corpusOf(lines string) string {
	GinkgoHelper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	Expect(w.Write([]byte(lines))).To(Equal(len(lines)))
	Expect(w.Close()).To(Succeed())
	path := filepath.Join(GinkgoT().TempDir(), "commands.jsonl.gz")
	Expect(os.WriteFile(path, packed.Bytes(), 0o600)).To(Succeed())
	return path
}

func line(command string) string {
	return `{"tool": "run_command", "args": {"command": "` + command + `"}}` + "\n"
}

var _ = It("counts each command under one outcome", func() {
	calls, err := readCalls(corpusOf(line("ls") + line("rm a") + line("ls > a") + line("ls (")))
	Expect(err).To(Succeed())
	gate, err := readOnlyGate()
	Expect(err).To(Succeed())

	all := judge(gate, calls)
	Expect(all.shares()).To(MatchRegexp(`allowed +1 +25.00%\s+asked +2 +50.00%\s+blocked +0 +0.00%\s+unparseable +1 +25.00%`))
	Expect(all.sample(2, 1)).To(ContainSubstring("asked\t\"rm a\"\t\"rm a\"\n"))
})

var _ = It("counts what the text of allowed commands shows", func() {
	var all results
	for _, command := range []string{"git push", "curl x", "rm /etc/x", "ls > /opt/x", "cat /usr/x", "python x.py", "sed -i /a/d x > /tmp/y"} {
		all[allowed] = append(all[allowed], result{command: command})
	}
	Expect(all.concerns(0)).To(MatchRegexp(`(?s)push +1\n.*network +2\n.*write outside +2\n.*cd outside +1\n.*script +1\n$`))
})

var _ = DescribeTable("A faulty corpus is refused",
	func(lines, message string) {
		Expect(readCalls(corpusOf(lines))).Error().To(MatchError(ContainSubstring(message)))
	},
	Entry("empty", "", "holds no commands"),
	Entry("cut short", line("ls")+"{", "line 2"),
	Entry("another tool", `{"tool": "read_file"}`, "want a call of run_command"),
)

var _ = DescribeTable("A recorded reply is replayed",
	func(ctx context.Context, status, calls, counted string, matches bool) {
		const body = `"{\"choices\":[{\"message\":{\"tool_calls\":[{\"function\":{\"name\":\"f\",\"arguments\":{\"a\":1}}}]}}]}"`
		recordings, err := readRecordings(corpusOf(`{"api":"chat","status":` + status + `,"body":` + body + `,"calls":` + calls + `}`))
		Expect(err).To(Succeed())
		var out bytes.Buffer
		Expect(replayAll(ctx, &out, recordings) == nil).To(Equal(matches))
		Expect(out.String()).To(MatchRegexp(`^ +` + counted + ` +1\n$`))
	},
	Entry("with its calls", "200", `[{"name":"f","arguments":{"a":1}}]`, "calls, as recorded", true),
	Entry("with its error", "401", `null`, "error: KeyRefused", true),
	Entry("and fails on other arguments", "200", `[{"name":"f","arguments":{"a":2}}]`, "mismatch", false),
	Entry("and fails on a missing error", "200", `null`, "mismatch", false),
	Entry("and fails on an error that was not recorded", "401", `[]`, "mismatch", false),
)

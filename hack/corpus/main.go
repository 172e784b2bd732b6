// Command corpus judges recorded shell commands under "allow what only reads, ask for the rest", and
// prints the share of each verdict and what judging costs. It judges the agent's commands under a
// project's policy too. It never runs a command. It then replays
// recorded replies of models through the clients, and fails if a client reads a reply differently than was recorded.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	data := flag.String("data", "", "the directory that holds commands-agent.jsonl.gz, commands-people.jsonl.gz, replies.jsonl.gz and responses.jsonl.gz")
	policyFile := flag.String("policy", "config/samples/python-project.yaml", "the project's policy")
	sample := flag.Int("sample", 0, "print this many commands of each verdict")
	seed := flag.Uint64("seed", 1, "which sample to print")
	flag.Parse()
	if err := run(*data, *policyFile, *sample, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(data, policyFile string, sample int, seed uint64) error {
	if data == "" || sample < 0 || flag.NArg() > 0 {
		return errors.New("usage: corpus -data DIRECTORY [-policy FILE] [-sample COUNT] [-seed NUMBER]")
	}
	gate, err := readOnlyGate()
	if err != nil {
		return err
	}
	projectGate, err := gateFrom(policyFile)
	if err != nil {
		return err
	}
	const agentCommands = "commands-agent.jsonl.gz"
	for _, name := range []string{agentCommands, "commands-people.jsonl.gz"} {
		calls, err := readCalls(filepath.Join(data, name))
		if err != nil {
			return err
		}
		judged := judge(gate, calls)
		fmt.Printf("%s: %d commands\n%s", name, len(calls), judged.shares())
		fmt.Println(measure(gate, calls))
		fmt.Println(judged.sample(sample, seed))
		if name == agentCommands {
			judged = judge(projectGate, calls)
			fmt.Printf("%s under %s\n%s%s%s\n", name, policyFile, judged.shares(), judged.concerns(sample), judged.sample(sample, seed))
		}
	}
	var mismatches error
	for _, name := range []string{"replies.jsonl.gz", "responses.jsonl.gz"} {
		recordings, err := readRecordings(filepath.Join(data, name))
		if err != nil {
			return err
		}
		fmt.Printf("%s: %d replies\n", name, len(recordings))
		mismatches = errors.Join(mismatches, replayAll(context.Background(), os.Stdout, recordings))
	}
	return mismatches
}

package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"gatehouse.dev/gatehouse/internal/policy"
)

// readCalls reads a gzipped file that has one call of run_command on each line.
func readCalls(path string) ([]policy.Call, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the corpus (-data names its directory): %w", err)
	}
	defer func() { _ = file.Close() }()
	lines, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("unpacking %s: %w", path, err)
	}
	var calls []policy.Call
	for decoder := json.NewDecoder(lines); ; {
		var call policy.Call
		switch err := decoder.Decode(&call); {
		case errors.Is(err, io.EOF) && calls == nil:
			return nil, fmt.Errorf("%s holds no commands", path)
		case errors.Is(err, io.EOF):
			return calls, nil
		case err != nil:
			return nil, fmt.Errorf("%s, line %d: %w", path, len(calls)+1, err)
		case call.Tool != "run_command" || commandOf(call) == "":
			return nil, fmt.Errorf("%s, line %d: want a call of run_command with args.command", path, len(calls)+1)
		}
		calls = append(calls, call)
	}
}

func commandOf(call policy.Call) string {
	command, _ := call.Args["command"].(string)
	return command
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

const searchSamples = 7

// searchPatterns each match so few lines that the result is not cut, and the whole tree is read.
var searchPatterns = []struct{ kind, pattern string }{
	{"rare literal", `ErrDeadlineExceeded`},
	{"any case", `(?i)deadlock detect`},
	{"alternation", `ErrShortWrite|SetFinalizer\(nil|madvdontneed|zipinsecurepath`},
	{"inner literal", `func \w+Timeout\(`},
	{"no literal", `\b[A-Z]{5}[a-z]{9}\b`},
}

// searchSpeed compares search_files over Go's source tree, through a toolbox in this process, with
// ripgrep. It logs each pattern and returns the row of the one that compares worst. It needs no cluster.
func searchSpeed(ctx context.Context) (row, error) {
	goroot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return row{}, fmt.Errorf("finding Go's source: %w", err)
	}
	tree := filepath.Join(strings.TrimSpace(string(goroot)), "src")
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return row{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	client, stop, err := startToolbox(ctx, tree, scratch, filepath.Join(scratch, "socket"), toolbox.Options{})
	if err != nil {
		return row{}, err
	}
	defer stop()

	var worst row
	for _, p := range searchPatterns {
		values, baselines, err := timeSearch(ctx, client, tree, p.pattern)
		if err != nil {
			return row{}, fmt.Errorf("searching for %s: %w", p.pattern, err)
		}
		r := medianRow("search_files / ripgrep, at worst ("+p.kind+")", values, baselines, 2)
		log.Printf("search_files, %s: %.0f ms, ripgrep %.0f ms, ratio %.2f", p.kind, r.Value*1000, r.Baseline*1000, r.Ratio)
		if r.Ratio > worst.Ratio {
			worst = r
		}
	}
	return worst, nil
}

// timeSearch alternates the two, and fails unless they find the same lines. The flags give ripgrep
// the same work: hidden files, .gitignore outside a repository, and RE2's ASCII meaning of \w and \b.
func timeSearch(ctx context.Context, client *toolboxrpc.Client, tree, pattern string) (values, baselines []time.Duration, err error) {
	call := toolboxrpc.Call{Tool: tool.SearchFiles, Path: ".", Args: tool.Args{"pattern": pattern}}
	for range searchSamples {
		start := time.Now()
		result, err := client.Call(ctx, call, nil)
		if err != nil || result.IsError {
			return nil, nil, errors.Join(err, fmt.Errorf("the call failed: %s", result.Text))
		}
		values = append(values, time.Since(start))

		ripgrep := exec.CommandContext(ctx, "rg", "--no-config", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-unicode", "--line-number", "--regexp", pattern)
		ripgrep.Dir = tree
		start = time.Now()
		out, err := ripgrep.Output()
		if err != nil {
			return nil, nil, fmt.Errorf("running rg: %w", err)
		}
		baselines = append(baselines, time.Since(start))
		if ours, theirs := matchLocations(result.Text), matchLocations(string(out)); !slices.Equal(ours, theirs) {
			return nil, nil, fmt.Errorf("search_files found %q, and ripgrep %q", ours, theirs)
		}
	}
	return values, baselines, nil
}

// matchLocations returns the path:line of each match, sorted.
func matchLocations(matches string) (found []string) {
	for line := range strings.Lines(matches) {
		if strings.HasPrefix(line, "[") { // a note on what was left out
			continue
		}
		name, rest, _ := strings.Cut(line, ":")
		number, _, _ := strings.Cut(rest, ":")
		found = append(found, name+":"+number)
	}
	slices.Sort(found)
	return found
}

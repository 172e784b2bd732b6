package approvalview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// The ways in which a person calls an edit off.
var (
	ErrUnchanged = errors.New("the edit changed nothing")
	ErrEmptied   = errors.New("the edit was called off: the file was empty")
)

const (
	instructions = "# These arguments replace the call's own, whole. To call the edit off, empty the file.\n"
	problemMark  = "# Error: "
)

// Edit opens JSON arguments as YAML in the person's editor, and returns what they saved as JSON.
// A file that cannot be read is opened again with the reason. If they then leave it as it is, or the
// editor fails, the file is kept and the error names it.
func Edit(ctx context.Context, arguments []byte, streams genericiooptions.IOStreams) ([]byte, error) {
	original, err := decodeArguments(arguments)
	if err != nil {
		return nil, fmt.Errorf("reading the arguments: %w", err)
	}
	// A directory of its own keeps the editor's swap and backup files private too.
	dir, err := os.MkdirTemp("", "gatehouse-edit-")
	if err != nil {
		return nil, fmt.Errorf("making a file to edit: %w", err)
	}
	path := filepath.Join(dir, "arguments.yaml")
	start := []byte(instructions + toYAML(original))
	edited, err := editUntilReadable(ctx, path, start, streams)
	if err != nil && !errors.Is(err, ErrEmptied) {
		if saved, readErr := os.ReadFile(path); readErr == nil && !bytes.Equal(saved, start) {
			return nil, fmt.Errorf("%w; your edit is kept in %s", err, path)
		}
	}
	_ = os.RemoveAll(dir) // What is left is private, and the edit matters more.
	if err != nil {
		return nil, err
	}
	if reflect.DeepEqual(edited, original) {
		return nil, ErrUnchanged
	}
	return json.Marshal(edited)
}

func editUntilReadable(ctx context.Context, path string, content []byte, streams genericiooptions.IOStreams) (any, error) {
	var last error
	for {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, fmt.Errorf("writing the file to edit: %w", err)
		}
		if err := runEditor(ctx, path, streams); err != nil {
			return nil, err
		}
		saved, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading the edit: %w", err)
		}
		edited, err := fromYAML(saved)
		if err == nil || errors.Is(err, ErrEmptied) {
			return edited, err
		}
		// An editor that is a script may make the same mistake for ever.
		if last != nil && (bytes.Equal(saved, content) || err.Error() == last.Error()) {
			return nil, fmt.Errorf("the edit is not valid: %w", err)
		}
		last, content = err, withProblem(saved, err)
	}
}

// withProblem puts the reason in place of our own first line, so that its line numbers stay right.
func withProblem(saved []byte, problem error) []byte {
	if bytes.HasPrefix(saved, []byte(instructions)) || bytes.HasPrefix(saved, []byte(problemMark)) {
		_, saved, _ = bytes.Cut(saved, []byte("\n"))
	}
	return append([]byte(problemMark+terminal.Inert(problem.Error())+"\n"), saved...)
}

func runEditor(ctx context.Context, path string, streams genericiooptions.IOStreams) error {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("KUBE_EDITOR")), strings.TrimSpace(os.Getenv("EDITOR")))
	var argv []string
	if runtime.GOOS == "windows" {
		editor = cmp.Or(editor, "notepad")
		argv = append(strings.Fields(editor), path)
	} else {
		// The setting may hold arguments and quotes, as in "code --wait".
		editor = cmp.Or(editor, "vi")
		argv = []string{"/bin/sh", "-c", editor + ` "$1"`, "sh", path}
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.ErrOut
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the editor %q (KUBE_EDITOR or EDITOR names another): %w", editor, err)
	}
	return nil
}

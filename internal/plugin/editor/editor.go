// Package editor lets a person edit the arguments of a call, as YAML in their own editor.
package editor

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

	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// Edit returns these errors if the person cancels the edit.
var (
	ErrUnchanged = errors.New("the edit changed nothing")
	ErrEmptied   = errors.New("the edit was called off: the file was empty")
)

const (
	instructions = "# These arguments replace the call's own, whole. To call the edit off, empty the file.\n"
	problemMark  = "# Error: "
)

// Edit opens JSON arguments as YAML in the person's editor, and returns what they saved as JSON. If the YAML is invalid,
// Edit opens it again with the error at the top. If the person then leaves it unchanged, or the editor fails, the file
// is kept and the error names it.
func Edit(ctx context.Context, arguments []byte, streams genericiooptions.IOStreams) ([]byte, error) {
	original, err := approvalview.DecodeArguments(arguments)
	if err != nil {
		return nil, fmt.Errorf("reading the arguments: %w", err)
	}
	// A directory of its own keeps the editor's swap and backup files private too.
	dir, err := os.MkdirTemp("", "gatehouse-edit-")
	if err != nil {
		return nil, fmt.Errorf("making a file to edit: %w", err)
	}
	path := filepath.Join(dir, "arguments.yaml")
	start := []byte(instructions + approvalview.ToYAML(original))
	edited, err := editUntilReadable(ctx, path, start, streams)
	if err != nil && !errors.Is(err, ErrEmptied) {
		if saved, readErr := os.ReadFile(path); readErr == nil && !bytes.Equal(saved, start) {
			return nil, fmt.Errorf("%w; your edit is kept in %s", err, path)
		}
	}
	_ = os.RemoveAll(dir) // Leftovers are private, and no reason to lose the edit.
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
		var edited any
		decoded, err := text.Decode(saved)
		if err == nil {
			saved = []byte(decoded)
			edited, err = approvalview.FromYAML(saved)
		}
		if err == nil {
			return edited, nil
		}
		if errors.Is(err, approvalview.ErrNoArguments) {
			return nil, ErrEmptied
		}
		// Stop if the error repeats: an editor that is a script would otherwise loop for ever.
		if last != nil && (bytes.Equal(saved, content) || err.Error() == last.Error()) {
			return nil, fmt.Errorf("the edit is not valid: %w", err)
		}
		last, content = err, withProblem(saved, err)
	}
}

// withProblem replaces the comment on the first line with the error, so that the error's line numbers stay right.
func withProblem(saved []byte, problem error) []byte {
	if bytes.HasPrefix(saved, []byte(instructions)) || bytes.HasPrefix(saved, []byte(problemMark)) {
		_, saved, _ = bytes.Cut(saved, []byte("\n"))
	}
	return append([]byte(problemMark+terminal.EscapeLine(problem.Error())+"\n"), saved...)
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

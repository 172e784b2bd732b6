package process

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/sandbox"
)

const (
	depsPatchVariable = "GATEHOUSE_DEPS_PATCH"
	depsPatchFile     = "deps-patch.json"
	maxDepsPatch      = 256 << 10
)

// Custom is the program of a custom tool, with its standard input.
type Custom struct {
	Command []string
	Input   []byte
}

// Run runs the program until it exits or the timeout passes. An error means that it did not start,
// that it left a bad patch, or that ctx ended.
func (c Custom) Run(ctx context.Context, box *sandbox.Sandbox, limits Limits) (Outcome, error) {
	if len(c.Command) == 0 {
		return Outcome{}, errors.New("the tool has no command; give it one in the policy")
	}
	outbox, err := box.NewOutbox()
	if err != nil {
		return Outcome{}, err
	}
	defer outbox.Discard()
	stdout, stderr := headAndTail{keep: 12 << 10}, headAndTail{keep: 3 << 10}
	end, err := limits.run(ctx, box, sandbox.Command{
		Argv: c.Command, Input: c.Input, Output: &stdout, Errors: &stderr,
		Outbox: outbox, Env: map[string]string{depsPatchVariable: sandbox.OutboxPath + "/" + depsPatchFile},
	})
	if err != nil {
		return Outcome{}, err
	}
	if end.failed() {
		return end.outcome(stdout.lines()+stderr.lines(), ""), nil
	}
	patch, err := outbox.Read(depsPatchFile, maxDepsPatch+1)
	if err == nil {
		err = CheckDepsPatch(patch)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Outcome{}, fmt.Errorf("%s[The tool ran, but deps are unchanged. $%s: %w.]", stdout.lines(), depsPatchVariable, err)
	}
	return Outcome{Text: cmp.Or(stdout.String(), "[No output.]"), DepsPatch: patch}, nil
}

// CheckDepsPatch returns what is wrong with a patch of deps, if anything.
func CheckDepsPatch(patch []byte) error {
	switch {
	case len(patch) > maxDepsPatch:
		return fmt.Errorf("is larger than %d KiB; write only the keys that change", maxDepsPatch>>10)
	case !utf8.Valid(patch) || !json.Valid(patch) || !bytes.HasPrefix(bytes.TrimSpace(patch), []byte("{")):
		return errors.New("is not one JSON object; write a JSON merge patch, or do not create the file")
	}
	return nil
}

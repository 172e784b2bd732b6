package dispatch

import (
	"encoding/json"
	"fmt"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// maxDeps bounds the JSON of a run's deps, as custom tools can make them grow.
const maxDeps = 4 << 20

// deps holds the run's deps. A patch replaces the map, so a reader may keep the one that it was given.
type deps struct {
	mu     sync.Mutex
	values map[string]any
}

// Deps returns the run's deps, as custom tools have left them.
func (d *Dispatcher) Deps() map[string]any {
	d.deps.mu.Lock()
	defer d.deps.mu.Unlock()
	return d.deps.values
}

// patchDeps applies and journals a call's change to the deps, if it made one.
func (d *Dispatcher) patchDeps(call string, patch json.RawMessage) error {
	if patch == nil {
		return nil
	}
	d.deps.mu.Lock()
	defer d.deps.mu.Unlock()
	if err := d.deps.merge(patch); err != nil {
		return fmt.Errorf("after the call %s: %w", call, err)
	}
	return d.config.Record(journal.Entry{Type: journal.Deps, Call: call, Patch: patch})
}

// merge applies a JSON merge patch.
func (d *deps) merge(patch []byte) error {
	current := []byte("{}")
	if d.values != nil {
		current, _ = json.Marshal(d.values) // The values were decoded from JSON.
	}
	merged, err := jsonpatch.MergePatch(current, patch)
	if err != nil {
		return fmt.Errorf("updating deps: %w", err)
	}
	if len(merged) > maxDeps {
		return fmt.Errorf("updating deps: they would have %d bytes; at most %d are kept", len(merged), maxDeps)
	}
	values, err := tool.ParseArgs(merged)
	if err != nil {
		return fmt.Errorf("updating deps: %w", err)
	}
	d.values = values
	return nil
}

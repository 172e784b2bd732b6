package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Recover clears away what a killed Sandbox has left in scratch and the workspace, and from now on keeps
// what a successor needs to do the same. The caller must be the only user of scratch, and have run nothing yet.
func (s *Sandbox) Recover() error {
	entries, err := os.ReadDir(s.scratch)
	if err != nil {
		return fmt.Errorf("reading the scratch directory: %w", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), perCallSuffix) {
			_ = RemoveAll(filepath.Join(s.scratch, entry.Name())) // What stays is out of every process's reach.
		}
	}
	s.reserve.open(filepath.Join(s.scratch, "reserve"))
	defer s.reserve.refill()
	ledger := filepath.Join(s.scratch, "placeholders")
	if err := s.reserve.spendOn(func() error { return os.MkdirAll(ledger, 0o700) }); err != nil {
		return fmt.Errorf("preparing the scratch directory, which must be writable: %w", err)
	}
	s.placeholders.recover(ledger)
	s.git.Recover()
	s.recoverWatches()
	return nil
}

// recover removes the placeholders that the directory ledger has a record of, and keeps its own records there.
func (p *placeholders) recover(ledger string) {
	p.ledger = ledger
	var names []string
	records, _ := os.ReadDir(ledger)
	for _, record := range records {
		file := filepath.Join(ledger, record.Name())
		if name, err := os.ReadFile(file); err == nil && p.recordOf(string(name)) == file {
			names = append(names, string(name))
		} else {
			_ = os.Remove(file) // It is torn, and so its placeholder was never made.
		}
	}
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		_ = p.inParent(name, removeEmptyDir)
		p.forget(name)
	}
}

func (p *placeholders) recordOf(name string) string {
	return filepath.Join(p.ledger, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

// remember may fail to keep a record, which at worst leaves an empty directory behind.
func (p *placeholders) remember(name string) {
	if p.made[name] = true; p.ledger != "" {
		_ = p.reserve.spendOn(func() error { return os.WriteFile(p.recordOf(name), []byte(name), 0o600) })
	}
}

func (p *placeholders) forget(name string) {
	if delete(p.made, name); p.ledger != "" {
		_ = os.Remove(p.recordOf(name))
	}
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// auditLog is where the local API server records the manager's writes, refused ones too.
const auditLog = ".cluster/logs/audit.log"

// audit reads the audit log from the moment at which it was opened.
type audit struct{ file *os.File }

func openAudit() (audit, error) {
	file, err := os.Open(auditLog)
	if err != nil {
		return audit{}, err
	}
	_, err = file.Seek(0, io.SeekEnd)
	return audit{file}, err
}

func (a audit) close() { _ = a.file.Close() }

// writeCounts counts writes by resource.
type writeCounts map[string]int

func (a audit) countWrites() (writeCounts, error) {
	found := writeCounts{}
	for log := json.NewDecoder(a.file); ; {
		var write struct{ ObjectRef struct{ Resource string } }
		if err := log.Decode(&write); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading %s: %w", auditLog, err)
		}
		found[write.ObjectRef.Resource]++
	}
}

// countedSeparately reports whether writes of the resource are left out of a row's value, and only listed in its note.
func countedSeparately(resource string) bool {
	return resource == "events" || resource == "tokenreviews" || resource == "leases"
}

func (t writeCounts) counted() (sum int) {
	for resource, count := range t {
		if !countedSeparately(resource) {
			sum += count
		}
	}
	return sum
}

func (t writeCounts) row(name string, bound float64) row {
	var others []string
	for _, resource := range slices.Sorted(maps.Keys(t)) {
		if countedSeparately(resource) {
			others = append(others, fmt.Sprint(t[resource], " ", resource))
		}
	}
	r := absoluteRow(name, float64(t.counted()), writes, bound)
	if len(others) > 0 {
		r.Note = "apart: " + strings.Join(others, ", ")
	}
	return r
}

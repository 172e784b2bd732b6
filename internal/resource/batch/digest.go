package batch

import (
	"crypto/sha256"
	"fmt"
)

// Digest returns the checksum of a file of items, in the form of spec.itemsFrom.digest.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

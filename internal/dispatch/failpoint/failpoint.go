// Package failpoint lets the fault tests stop an agent in the moments that are too short to hit from
// outside. It does nothing unless the program is built with the tag chaos, which no release is.
package failpoint

// Point is a moment in the life of a call.
type Point string

// The points.
const (
	// Claimed is after the claim of an approval, before the journal knows of its answer.
	Claimed Point = "claimed"
	// Intended is after the intent is on disk, before the call runs.
	Intended Point = "intended"
	// Executed is after the call has run, before its result is on disk.
	Executed Point = "executed"

	// Committed is after the commit of a pull request is in the journal, before it is pushed.
	Committed Point = "committed"
	// Pushed is after the push, before the journal knows of it.
	Pushed Point = "pushed"
	// Created is after the forge has opened or updated the pull request, before the journal knows of it.
	Created Point = "created"
)

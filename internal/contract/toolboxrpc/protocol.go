// Package toolboxrpc is the protocol between the agent and the toolbox, and the agent's client.
//
// The client runs in the container that holds the credentials, and trusts nothing that the toolbox sends.
// Each request has a connection of its own to a unix socket. The connection carries one Request and then
// Replies, each a line of JSON and its Data, up to the Reply that is marked Last. The client cancels a request by
// closing its side. Paths travel as bytes, because a file name need not be the valid UTF-8 that JSON requires.
//
// An agent and its toolbox always come from one image, so the protocol may change in any release.
package toolboxrpc

import (
	"io/fs"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Op is the operation that a Request asks for.
type Op string

// The operations. Unless a comment says otherwise, the Client method of the same name describes each.
const (
	// OpSession is answered once. Its connection then stays open until the agent or the toolbox ends.
	OpSession       Op = "session"
	OpProbe         Op = "probe"
	OpConfigure     Op = "configure"
	OpSeed          Op = "seed"
	OpRestore       Op = "restore"
	OpResolve       Op = "resolve"
	OpLinks         Op = "links"
	OpConfiguresGit Op = "configuresGit"
	OpCall          Op = "call"
	// OpSelected lists the files that a call of search_files would read.
	OpSelected    Op = "selected"
	OpPreview     Op = "preview"
	OpRehearse    Op = "rehearse"
	OpFingerprint Op = "fingerprint"
	// OpStart is answered at once with an empty Reply. What the client sends after that is the program's input.
	OpStart          Op = "start"
	OpRecordBaseline Op = "recordBaseline"
	OpChanges        Op = "changes"
	OpManifest       Op = "manifest"
	OpFetch          Op = "fetch"
	// OpFetchSmall is answered with one Reply for each of Paths, in order.
	OpFetchSmall Op = "fetchSmall"
)

// IsBulk reports whether the operation has a Reply for each of many files. The toolbox sends such replies in groups.
func (op Op) IsBulk() bool { return op == OpManifest || op == OpChanges || op == OpFetchSmall }

// Request is what the client sends. Op decides which other fields are set.
type Request struct {
	Op   Op     `json:"op"`
	Path []byte `json:"path,omitempty"`

	// Call is for OpCall, OpSelected, OpPreview and OpRehearse. Call.Path travels in Path.
	Call Call `json:"call,omitzero"`
	// HideContent keeps the content of the file at Path out of the replies, as the run may not read that file.
	HideContent bool `json:"hideContent,omitempty"`
	// LinkName and LinkTarget make a search walk the target of a symlink below Path, in place of Path.
	LinkName   []byte `json:"linkName,omitempty"`
	LinkTarget []byte `json:"linkTarget,omitempty"`

	// Resident is for OpFingerprint and OpStart.
	Resident Resident `json:"resident,omitzero"`
	// Setup is for OpConfigure.
	Setup Setup `json:"setup,omitzero"`
	// Files and Modes are for OpSeed.
	Files map[string][]byte      `json:"files,omitempty"`
	Modes map[string]fs.FileMode `json:"modes,omitempty"`
	// Restore is for OpRestore.
	Restore []RestoreStep `json:"restore,omitempty"`
	// AnyForm makes OpResolve find names in any Unicode form.
	AnyForm bool `json:"anyForm,omitempty"`
	// Dirs and Globs are for OpLinks.
	Dirs  []string        `json:"dirs,omitempty"`
	Globs workspace.Globs `json:"globs,omitempty"`
	// Paths are the files for OpFetchSmall, or the tracked files for OpChanges.
	Paths [][]byte `json:"paths,omitempty"`
	// Skip is for OpRecordBaseline and OpChanges, and Gitignore for OpChanges.
	Skip      []string `json:"skip,omitempty"`
	Gitignore bool     `json:"gitignore,omitempty"`
}

// Reply is one part of the toolbox's answer.
//
// OpCall streams two kinds before its last Reply: a line of a listing has a Path, and a piece of Result.Whole has only Data.
type Reply struct {
	Last bool `json:"last,omitempty"`
	// Error says why the request failed. Only the last reply has one.
	Error string `json:"error,omitempty"`

	// Path is the subject of a listing's line or a manifest's entry, or a resolved path.
	// In the last reply of a file tool whose path is missing, Path is an existing path that looks like it.
	Path []byte `json:"path,omitempty"`
	// Data is a piece of a file or of a process's output, or the target of the symlink at Path.
	Data []byte `json:"-"`
	// Omission is set if a line of a listing names something that was left out.
	Omission Omission `json:"omission,omitempty"`

	// These are the fields of a Result.
	Text         string `json:"text,omitempty"`
	IsError      bool   `json:"isError,omitempty"`
	WriteRefused bool   `json:"writeRefused,omitempty"`
	Stale        bool   `json:"stale,omitempty"`
	DepsPatch    []byte `json:"depsPatch,omitempty"`

	// Fingerprint answers OpFingerprint and OpPreview. A preview's Text is the diff or, with IsError, the problem.
	Fingerprint   string    `json:"fingerprint,omitempty"`
	Rehearsal     Rehearsal `json:"rehearsal,omitzero"`
	Abilities     Abilities `json:"abilities,omitzero"`
	ConfiguresGit bool      `json:"configuresGit,omitempty"`

	// Change says how Path differs from the baseline. NoBaseline, in the last reply, says that there was none.
	Change     workspace.Change `json:"change,omitempty"`
	NoBaseline bool             `json:"noBaseline,omitempty"`

	// Mode, Size and ModTime describe the file at Path.
	Mode fs.FileMode `json:"mode,omitempty"`
	Size int64       `json:"size,omitempty"`
	// ModTime is in Unix seconds, because a time.Time past the year 9999 has no JSON form.
	ModTime int64 `json:"modTime,omitempty"`
}

// Omission is the reason why a listing lacks a path, or a part of that path's content.
type Omission string

// The kinds of omission.
const (
	// OmittedIgnored is a path that git ignores.
	OmittedIgnored Omission = "ignored"
	// OmittedLink is a symlink. The client may ask for a walk of its target.
	OmittedLink Omission = "link"
	// OmittedBinary is a binary file, which is not searched.
	OmittedBinary Omission = "binary"
	// OmittedNotUTF8 is a file of which only the ASCII text could be matched and shown.
	OmittedNotUTF8 Omission = "notUTF8"
)

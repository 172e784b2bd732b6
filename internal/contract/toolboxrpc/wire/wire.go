// Package wire is the protocol between the agent and the toolbox.
//
// A connection carries one Request and then Replies, each a line of JSON, up to
// one that is marked Last. The agent cancels a request by closing its side.
// Paths travel as bytes, since a file name need not be the UTF-8 that JSON demands.
package wire

import (
	"io/fs"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Op names what a request asks for.
type Op string

// The operations.
const (
	// Session is answered once and then stays open for as long as both sides live.
	Session   Op = "session"
	Probe     Op = "probe"
	Configure Op = "configure"
	Seed      Op = "seed"
	Resolve   Op = "resolve"
	Call      Op = "call"
	Preview   Op = "preview"
	Rehearse  Op = "rehearse"
	Manifest  Op = "manifest"
	Fetch     Op = "fetch"
	Shape     Op = "shape"
	// Mark notes what the workspace holds, and Changes lists what differs from that.
	Mark    Op = "mark"
	Changes Op = "changes"
	// FetchSmall is answered with one Reply for each of Paths, in order.
	FetchSmall Op = "fetchSmall"
	Links      Op = "links"
	SteersGit  Op = "steersGit"
	// Selected lists the files that a call of search_files would read.
	Selected Op = "selected"
	// Reside is answered at once with an empty Reply. What the agent sends after that is the program's input.
	Reside Op = "reside"
)

// Request is what the agent sends.
type Request struct {
	Op       Op                 `json:"op"`
	Path     []byte             `json:"path,omitempty"`
	Files    map[string][]byte  `json:"files,omitempty"`
	Tool     string             `json:"tool,omitempty"`
	Args     tool.Args          `json:"args,omitempty"`
	Regions  []workspace.Region `json:"regions,omitempty"`
	Hidden   workspace.Globs    `json:"hidden,omitempty"`
	Rules    *workspace.Rules   `json:"rules,omitempty"`
	Program  *Program           `json:"program,omitempty"`
	Env      map[string]string  `json:"env,omitempty"`
	Expect   string             `json:"expect,omitempty"`
	Approved bool               `json:"approved,omitempty"`
	GuardGit bool               `json:"guardGit,omitempty"`
	Alone    bool               `json:"alone,omitempty"`
	Dirs     []string           `json:"dirs,omitempty"`
	Blind    bool               `json:"blind,omitempty"`
	Proxy    string             `json:"proxy,omitempty"`
	Setup    Setup              `json:"setup,omitzero"`

	BesideGit []workspace.Written `json:"besideGit,omitempty"`

	// Modes are, for Seed, the permission bits of files.
	Modes map[string]fs.FileMode `json:"modes,omitempty"`
	// AnyForm has Resolve find names in any Unicode form.
	AnyForm bool `json:"anyForm,omitempty"`
	// LinkName and LinkTarget have a search or a glob walk the target of a link below Path.
	LinkName   []byte `json:"linkName,omitempty"`
	LinkTarget []byte `json:"linkTarget,omitempty"`

	// Paths are the files to fetch or, for Changes, the tracked ones.
	Paths     [][]byte `json:"paths,omitempty"`
	Skip      []string `json:"skip,omitempty"`
	Gitignore bool     `json:"gitignore,omitempty"`
}

// Setup is what all of a session's processes get.
type Setup struct {
	Env      map[string]string `json:"env,omitempty"`
	Inherit  bool              `json:"inherit,omitempty"`
	Withheld []string          `json:"withheld,omitempty"`
	CABundle string            `json:"caBundle,omitempty"`
	Volumes  []string          `json:"volumes,omitempty"`
}

// Abilities are what the toolbox can serve.
type Abilities struct {
	Python     bool `json:"python,omitempty"`
	Shell      bool `json:"shell,omitempty"`
	PlainShell bool `json:"plainShell,omitempty"`

	Unwritable map[string]string `json:"unwritable,omitempty"`
}

// Program is a custom tool.
type Program struct {
	Command []string      `json:"command"`
	Input   []byte        `json:"input,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// Reply is one part of the toolbox's answer.
type Reply struct {
	Last bool `json:"last,omitempty"`
	// Error says why the request failed. It is set only on the last reply.
	Error string `json:"error,omitempty"`

	// Path is what a line of a listing or an entry of a manifest is about, or where a path leads.
	// In the last reply of a file tool whose path was missing, it is a path that looks like that one.
	Path []byte `json:"path,omitempty"`
	// Omission is set if a line of a listing names what was left out, and says why.
	Omission string `json:"omission,omitempty"`

	Text         string `json:"text,omitempty"`
	IsError      bool   `json:"isError,omitempty"`
	WriteRefused bool   `json:"writeRefused,omitempty"`
	DepsPatch    []byte `json:"depsPatch,omitempty"`
	Stale        bool   `json:"stale,omitempty"`
	SteersGit    bool   `json:"steersGit,omitempty"`

	// Fingerprint is a Shape, or that of a previewed file. Text is then the diff or, with IsError, the problem.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Created, Changed and Deleted are what a rehearsal found. Text is then its message, and IsError says that it was not completed.
	Created []string `json:"created,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Deleted []string `json:"deleted,omitempty"`

	Abilities Abilities `json:"abilities,omitzero"`

	// Change says how Path differs from the mark. Unmarked, on the last reply, says that there was no mark.
	Change   workspace.Change `json:"change,omitempty"`
	Unmarked bool             `json:"unmarked,omitempty"`

	Mode fs.FileMode `json:"mode,omitempty"`
	Size int64       `json:"size,omitempty"`
	// ModTime is in Unix seconds, as a time.Time past the year 9999 has no JSON form.
	ModTime int64 `json:"modTime,omitempty"`
	// Data is a piece of a fetched file or of a resident's output, or the target of a link in a manifest or a listing.
	Data []byte `json:"data,omitempty"`
}

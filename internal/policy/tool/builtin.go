package tool

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// The names of the built-in tools.
const (
	ReadFile        = "read_file"
	ListDirectory   = "list_directory"
	FileInfo        = "file_info"
	SearchFiles     = "search_files"
	FindFiles       = "find_files"
	SearchHistory   = "search_conversation_history"
	ReadTurn        = "read_turn"
	WriteFile       = "write_file"
	EditFile        = "edit_file"
	CreateDirectory = "create_directory"
	RunPython       = "run_python"
	RunCommand      = "run_command"
	FetchURL        = "fetch_url"
)

// The arguments that the gate reads.
const (
	PathArg     = "path"
	EscalateArg = "escalate"
	URLArg      = "url"
	CommandArg  = "command"
)

// Builtin returns the built-in tools, in the order in which a model is shown them.
func Builtin() []Tool { return slices.Clone(builtin) }

// Ollama shows a model only the type and the description of an argument, so descriptions repeat the important
// bounds.
const (
	filePath = `"path": {"type": "string", "minLength": 1, "description": "Relative to the workspace."}`
	treePath = `"path": {"type": "string", "minLength": 1, "default": ".", "description": "Relative to the workspace."}`
	process  = `
		"timeout_seconds": {"type": "integer", "minimum": 1, "maximum": 3600, "default": 120, "description": "From 1 to 3600. The default is 120."},
		"escalate": {"type": "boolean", "description": "Ask a person to let this call write outside the directories that are writable without approval."}`
)

const leavesOutIgnored = "Leaves out .git and what .gitignore ignores; give an ignored directory as path to look in it."

var builtin = withDefaults([]Tool{
	{
		Name: ReadFile, Category: Read, OnPath: true,
		Description: "Read a text file.",
		schema: object(filePath+`,
			"offset": {"type": "integer", "minimum": 0, "maximum": 1000000000, "description": "The first line to read, counted from 1."},
			"limit": {"type": "integer", "minimum": 0, "maximum": 1000000000, "description": "How many lines to read."}`, "path"),
	},
	{
		Name: ListDirectory, Category: Read, OnPath: true,
		Description: "List the entries of a directory.",
		schema:      object(treePath),
	},
	{
		Name: FileInfo, Category: Read, OnPath: true,
		Description: "Show the type, size, mode and modification time of a file or directory.",
		schema:      object(treePath),
	},
	{
		Name: SearchFiles, Category: Read, OnPath: true,
		Description: "Search the contents of files. Prints path:line:text for each matching line. " + leavesOutIgnored,
		schema: object(treePath+`,
			"pattern": {"type": "string", "minLength": 1, "description": "A regular expression in RE2 syntax."},
			"include_glob": {"type": "string", "description": "Search only the files that match this glob, such as *.go."}`, "pattern"),
	},
	{
		Name: FindFiles, Category: Read, OnPath: true,
		Description: "Find files by name. " + leavesOutIgnored,
		schema: object(treePath+`,
			"pattern": {"type": "string", "minLength": 1, "description": "A glob such as *.go or cmd/**/main.go. Without a slash it matches names at any depth."}`, "pattern"),
	},
	{
		Name: SearchHistory, Category: Read,
		Description: "Search everything said and returned earlier in this run, also what was left out or cut. Prints a ref for each match, which read_turn takes.",
		schema:      object(`"query": {"type": "string", "minLength": 1, "description": "Words that must all occur, in any letter case."}`, "query"),
	},
	{
		Name: ReadTurn, Category: Read,
		Description: "Read an earlier turn of this run with its tool results, or one call.",
		schema: object(`
			"ref": {"type": "string", "minLength": 1, "description": "A turn such as 3, or a call such as 3.1. Turn 0 is the prompt."},
			"full": {"type": "boolean", "description": "Return long texts whole, a page at a time."},
			"offset": {"type": "integer", "minimum": 0, "maximum": 1000000000000, "description": "The byte to go on from, as a page or a search gave it."}`, "ref"),
	},
	{
		Name: WriteFile, Category: Write, OnPath: true,
		Description: "Create or replace a file. Missing parent directories are created. A replaced file keeps its line endings and byte order mark.",
		schema: object(filePath+`,
			"content": {"type": "string"},
			"verbatim": {"type": "boolean", "description": "Set only to change a file's line endings, or its encoding to UTF-8."}`, "path", "content"),
	},
	{
		Name: EditFile, Category: Write, OnPath: true,
		Description: "Replace text in a file. old_text must occur exactly once, unless replace_all is set. The file's line endings are kept.",
		schema: object(filePath+`,
			"old_text": {"type": "string", "minLength": 1},
			"new_text": {"type": "string"},
			"replace_all": {"type": "boolean"}`, "path", "old_text", "new_text"),
	},
	{
		Name: CreateDirectory, Category: Write, OnPath: true,
		Description: "Create a directory and its missing parents.",
		schema:      object(filePath, "path"),
	},
	{
		Name: RunPython, Category: Execute,
		Description: "Run Python 3 code in a sandbox, in the workspace, and return what it prints.",
		schema:      object(`"code": {"type": "string", "minLength": 1},`+process, "code"),
	},
	{
		Name: RunCommand, Category: Execute,
		Description: "Run a bash command in a sandbox, in the workspace, and return what it prints.",
		schema:      object(`"command": {"type": "string", "minLength": 1},`+process, "command"),
	},
	{
		Name: FetchURL, Category: Network,
		Description: "Fetch a web page or a file over HTTP or HTTPS, and return it as text.",
		schema:      object(`"url": {"type": "string", "minLength": 1, "maxLength": 8192}`, "url"),
	},
})

func withDefaults(tools []Tool) []Tool {
	for i, t := range tools {
		tools[i].defaults = Args{}
		fillDefaults(t.schema.Schema(), tools[i].defaults)
	}
	return tools
}

// object builds the schema of a built-in tool. Like regexp.MustCompile, it panics on a bad literal.
func object(properties string, required ...string) *jsonschema.Resolved {
	var schema jsonschema.Schema
	literal := `{"type": "object", "additionalProperties": false, "properties": {` + properties + `}}`
	if err := json.Unmarshal([]byte(literal), &schema); err != nil {
		panic(err)
	}
	schema.Required = required
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		panic(err)
	}
	return resolved
}

// ReportNotDone names the tool by which a model ends its run as not done, and ReasonArg its one argument.
const (
	ReportNotDone = "report_not_done"
	ReasonArg     = "reason"
)

// NotDone returns the tool ReportNotDone. That tool acts on nothing, so it is not in Builtin and policies do not
// judge it.
func NotDone() Tool { return notDone }

var notDone = Tool{
	Name:        ReportNotDone,
	Description: "End the run as failed, because the task cannot be done. Files are kept. Never call this for a task that is done.",
	schema:      object(`"reason": {"type": "string", "minLength": 1, "description": "What is left undone, and what stood in the way."}`, ReasonArg),
}

package policy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxCustomTools        = 100
	defaultTimeoutSeconds = 120
	maxTimeoutSeconds     = 3600
)

// aliases are the other names that a policy may use for built-in tools.
var aliases = map[string]string{
	"bash":       tool.RunCommand,
	"file_read":  tool.ReadFile,
	"file_write": tool.WriteFile,
	"file_edit":  tool.EditFile,
	"file_glob":  tool.FindFiles,
	"file_grep":  tool.SearchFiles,
}

var (
	// validName matches the tool names that every model provider accepts.
	validName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)
	// serverTools matches SERVER__*, which means every tool of one MCP server.
	serverTools = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]*__\*$`)

	declarable = []tool.Category{tool.Read, tool.Write, tool.Execute, tool.Network}
	categories = append(slices.Clone(declarable), tool.MCP, tool.Custom)
)

// canonicalName resolves an alias of a built-in tool, and converts the name of an MCP tool to the form that the model
// sees.
func canonicalName(name string) string {
	if _, isMCP := tool.ServerOf(name); isMCP && !strings.Contains(name, "*") {
		return tool.Portable(name)
	}
	return cmp.Or(aliases[name], name)
}

// toolName checks a name that a rule or a list uses.
func (c *compiler) toolName(path *field.Path, name string) string {
	if _, known := tool.Find(c.tools, canonicalName(name)); known {
		return canonicalName(name)
	}
	hint := text.Suggest(name, slices.Concat(tool.Names(c.tools), slices.Sorted(maps.Keys(aliases))))
	switch server, isMCP := tool.ServerOf(name); {
	case name == tool.Publish:
		c.Invalid(path, name, "is judged only by the block publishing; set publishing.action")
	case strings.Contains(name, "*") && !serverTools.MatchString(name):
		c.Invalid(path, name, "tool names are exact; use categories in a rule, or allowPrefixes or denyPrefixes")
	case c.serves(name):
	case isMCP && !c.policy.Cluster && len(c.servers) > 0:
		c.Invalid(path, name, "names a server that is not in mcpServers; "+text.Suggest(server, c.servers))
	case c.policy.Cluster && (validName.MatchString(canonicalName(name)) || serverTools.MatchString(name)):
		c.Warn(path, "names %q, which is not built in and cannot be verified; unless a ToolPolicy declares it, %s", name, hint)
		c.policy.unverified = append(c.policy.unverified, canonicalName(name))
	default:
		c.Invalid(path, name, "unknown tool; "+hint)
	}
	return canonicalName(name)
}

func (c *compiler) toolPrefix(path *field.Path, prefix string) string {
	pattern := prefix + "*"
	switch {
	case !validName.MatchString(prefix):
		c.Invalid(path, prefix, `must be the start of a tool's name, such as read_, with no "*"`)
	case strings.Contains(prefix, tool.ServerSeparator) && len(prefix) > tool.MaxKeptName:
		c.Problem(path, "would miss a tool whose long name is cut; give at most %d characters", tool.MaxKeptName)
	case c.serves(pattern), slices.ContainsFunc(c.servers, toolNames{pattern}.has):
	case !slices.ContainsFunc(tool.Names(c.tools), toolNames{pattern}.has):
		c.Warn(path, "%q starts the name of no tool that is built in or declared here", prefix)
	}
	return pattern
}

func (c *compiler) category(path *field.Path, name v1alpha1.Category) tool.Category {
	if name == "" {
		c.Invalid(path, "", text.Suggest("", categories))
	}
	return strict.OneOf(&c.Checker, path, tool.Category(name), categories)
}

// customTool compiles a declared tool, and makes its name known to the rules.
func (c *compiler) customTool(path *field.Path, spec v1alpha1.CustomTool) tool.Tool {
	c.newToolName(path.Child("name"), spec.Name)
	if spec.Description == "" {
		c.Required(path.Child("description"), "tell the model what the tool does")
	}
	c.program(path.Child("command"), spec.Command)
	timeout := c.timeout(path.Child("timeoutSeconds"), spec.TimeoutSeconds, defaultTimeoutSeconds)

	t := tool.Tool{
		Name: spec.Name, Description: spec.Description,
		Category: cmp.Or(strict.OneOf(&c.Checker, path.Child("category"), tool.Category(spec.Category), declarable), tool.Execute),
		Program:  &tool.Program{Command: spec.Command, Timeout: timeout, RequiresApproval: spec.RequiresApproval},
	}
	t, _ = t.WithParameters(nil)
	if spec.Parameters != nil {
		if described, err := t.WithParameters(spec.Parameters.Raw); err != nil {
			c.Problem(path.Child("parameters"), "%v", err)
		} else {
			t = described
		}
	}
	c.tools = append(c.tools, t)
	return t
}

func (c *compiler) program(path *field.Path, command []string) {
	if len(command) == 0 || command[0] == "" {
		c.Required(path, "give the program and its arguments, such as [python3, tools/lookup.py]")
	} else if strings.Contains(strings.Join(command, ""), "\x00") {
		c.Problem(path, "holds a NUL character; remove it")
	}
}

func (c *compiler) timeout(path *field.Path, given *int64, usual int64) time.Duration {
	seconds := *cmp.Or(given, &usual)
	if seconds < 1 || seconds > maxTimeoutSeconds {
		c.Problem(path, "must be from 1 to %d", maxTimeoutSeconds)
	}
	return time.Duration(seconds) * time.Second
}

func (c *compiler) newToolName(path *field.Path, name string) {
	switch _, taken := tool.Find(c.tools, canonicalName(name)); {
	case !validName.MatchString(name) || strings.Contains(name, "__"):
		c.Invalid(path, name, `must be a letter and then up to 63 letters, digits, "_" or "-", without "__"`)
	case taken:
		c.Invalid(path, name, "is the name of another tool; choose a new one")
	}
}

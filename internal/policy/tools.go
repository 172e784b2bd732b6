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
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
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
	// validName is what all model providers accept.
	validName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)
	// serverTools stands for all tools of one MCP server.
	serverTools = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]*__\*$`)

	declarable = []tool.Category{tool.Read, tool.Write, tool.Execute, tool.Network}
	categories = append(slices.Clone(declarable), tool.MCP, tool.Custom)
)

func canonical(name string) string { return cmp.Or(aliases[name], name) }

// toolName checks a name that a rule or a list uses.
func (c *compiler) toolName(path *field.Path, name string) string {
	if _, known := tool.Find(c.tools, canonical(name)); known {
		return canonical(name)
	}
	hint := text.Suggest(name, slices.Concat(tool.Names(c.tools), slices.Sorted(maps.Keys(aliases))))
	switch {
	case strings.Contains(name, "*") && !serverTools.MatchString(name):
		c.Invalid(path, name, "tool names are exact; use categories in a rule, or allowPrefixes or denyPrefixes")
	case c.policy.Cluster && (validName.MatchString(name) || serverTools.MatchString(name)):
		c.Warn(path, "names %q, which is not built in and cannot be verified; unless a ToolPolicy declares it, %s", name, hint)
		c.policy.unverified = append(c.policy.unverified, name)
	default:
		c.Invalid(path, name, "unknown tool; "+hint)
	}
	return name
}

func (c *compiler) toolPrefix(path *field.Path, prefix string) string {
	pattern := prefix + "*"
	switch {
	case !validName.MatchString(prefix):
		c.Invalid(path, prefix, `must be the start of a tool's name, such as read_, with no "*"`)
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
	if len(spec.Command) == 0 || spec.Command[0] == "" {
		c.Required(path.Child("command"), "give the program and its arguments, such as [python3, tools/lookup.py]")
	} else if strings.Contains(strings.Join(spec.Command, ""), "\x00") {
		c.Problem(path.Child("command"), "holds a NUL character; remove it")
	}
	seconds := *cmp.Or(spec.TimeoutSeconds, new(int64(defaultTimeoutSeconds)))
	if seconds < 1 || seconds > maxTimeoutSeconds {
		c.Problem(path.Child("timeoutSeconds"), "must be from 1 to %d", maxTimeoutSeconds)
	}

	t := tool.Tool{
		Name: spec.Name, Description: spec.Description,
		Category: cmp.Or(strict.OneOf(&c.Checker, path.Child("category"), tool.Category(spec.Category), declarable), tool.Execute),
		Program:  &tool.Program{Command: spec.Command, Timeout: time.Duration(seconds) * time.Second, RequiresApproval: spec.RequiresApproval},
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

func (c *compiler) newToolName(path *field.Path, name string) {
	switch _, taken := tool.Find(c.tools, canonical(name)); {
	case !validName.MatchString(name) || strings.Contains(name, "__"):
		c.Invalid(path, name, `must be a letter and then up to 63 letters, digits, "_" or "-", without "__"`)
	case taken:
		c.Invalid(path, name, "is the name of another tool; choose a new one")
	}
}

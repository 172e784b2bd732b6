package policies

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/check"
	"gatehouse.dev/gatehouse/internal/client/decode"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxCall is the most that a typed call may hold, in bytes.
const maxCall = 64 << 10

// typedCall is the form that describes a call.
type typedCall struct {
	// Chosen is the tool in the list. Other, if it is typed, names another.
	Chosen, Other string
	// Plain is the command or the path. Args and Deps are JSON or YAML.
	Plain, Args, Deps string
	Unattended        bool
	// With names the ToolPolicy that a guardrail is tried with.
	With string
}

func readCall(field func(name string) string) typedCall {
	return typedCall{
		Chosen: field("tool"), Other: strings.TrimSpace(field("other")), Plain: field("input"), Args: field("args"), Deps: field("deps"),
		Unattended: field("unattended") != "", With: strings.TrimSpace(field("with")),
	}
}

// verdict is the answer on a typed call.
type verdict struct {
	policy.Verdict
	Call policy.Call
	// Warnings are about what was typed, and about which policies count. Unknown says what the verdict could not take into account.
	Warnings, Unknown []string
}

// hasOwnMessage reports whether the message to the model does more than repeat the reason.
func (v *verdict) hasOwnMessage() bool {
	return v.Message != "" && !strings.HasSuffix(v.Message, v.Explain()+". Do not retry it.")
}

func (t typedCall) judge(ctx context.Context, c *client.Client, subject *object) (*verdict, error) {
	call, err := t.parse()
	if err != nil {
		return nil, err
	}
	policies, err := policiesWith(ctx, c, subject, t.With)
	if err != nil {
		return nil, err
	}
	own, all, err := policies.load()
	if err != nil {
		return nil, err
	}
	if own != nil {
		all = append(all, own)
	}
	gate, err := policy.NewGate(all, t.Unattended)
	if err != nil {
		return nil, err
	}
	v := &verdict{Call: call, Warnings: append(policies.notes, check.Warnings(gate, call)...), Unknown: append(policies.Unknown, unknownOf(gate, call)...)}
	if own != nil && policies.own.inAudit() {
		v.Warnings = append(v.Warnings, own.Name+" is in Audit. This is its verdict if it were in force.")
	}
	if v.Verdict, err = check.Judge(gate, call, nil); err != nil {
		return nil, web.BadInput("%w", err)
	}
	return v, nil
}

func unknownOf(gate *policy.Gate, call policy.Call) []string {
	switch t, _ := gate.Tool(call.Tool); {
	case call.Tool == tool.Publish:
		return []string{"Each path is taken to be an ordinary file. A change to a symbolic link or a submodule may ask."}
	case t.Server != nil:
		return []string{"The MCP server was not asked. It may not have this tool, and its schema may add defaults or refuse these arguments."}
	case t.OnPath, t.Name == tool.RunCommand:
		return []string{"There is no workspace here. In a run, a symbolic link or a file that configures git can make the verdict stricter."}
	}
	return nil
}

func (t typedCall) parse() (call policy.Call, err error) {
	call.Tool = cmp.Or(t.Other, t.Chosen)
	switch {
	case len(call.Tool)+len(t.Plain)+len(t.Args)+len(t.Deps) > maxCall:
		return call, web.BadInput("the call is larger than %d KiB: shorten it", maxCall>>10)
	case call.Tool == "":
		return call, web.BadInput("choose a tool")
	}
	if call.Args, err = parseObject("other arguments", t.Args); err != nil {
		return call, err
	}
	if strings.TrimSpace(t.Deps) != "" {
		if call.Deps, err = parseObject("deps", t.Deps); err != nil {
			return call, err
		}
	}
	return call, addPlain(call, t.Plain)
}

func parseObject(what, typed string) (tool.Args, error) {
	if strings.TrimSpace(typed) == "" {
		return tool.Args{}, nil
	}
	raw, err := decode.Object([]byte(typed), decode.Limits{AliasGrowth: maxCall, Documents: 1})
	if err != nil {
		return nil, web.BadInput("the %s: %w", what, err)
	}
	return tool.ParseArgs(raw)
}

// addPlain puts what was typed plainly among the call's arguments.
func addPlain(call policy.Call, plain string) error {
	key, isRequired := plainArgument(call.Tool)
	_, isGiven := call.Args[key]
	switch {
	case strings.TrimSpace(plain) == "" && isRequired && !isGiven:
		return web.BadInput("type the %s to try with %s", key, call.Tool)
	case strings.TrimSpace(plain) == "":
	case key == "":
		return web.BadInput("%s takes no plain command or path: clear that field, and give its arguments as JSON or YAML", text.Line(call.Tool, 100))
	case isGiven:
		return web.BadInput("the argument %q is given twice: remove it from the other arguments", key)
	case call.Tool == tool.Publish:
		var paths []any
		for path := range strings.FieldsFuncSeq(plain, func(r rune) bool { return r == '\n' }) {
			paths = append(paths, path)
		}
		call.Args[key] = paths
	case key == tool.PathArg, key == tool.URLArg:
		call.Args[key] = strings.Trim(plain, "\n") // The field takes Enter for a new line.
	default:
		call.Args[key] = plain
	}
	return nil
}

// plainArgument returns the argument of a tool that is typed plainly, or "".
func plainArgument(name string) (key string, isRequired bool) {
	if name == tool.Publish {
		return "paths", true
	}
	if t, isBuiltin := tool.Find(tool.Builtin(), name); isBuiltin {
		for _, key := range []string{tool.CommandArg, tool.PathArg, tool.URLArg, "code"} {
			if t.Takes(key) {
				return key, slices.Contains(t.Parameters().Required, key)
			}
		}
	}
	return "", false
}

// toolChoice is what the form offers.
type toolChoice struct {
	Names []string
	// Example, if set, is like the name of a tool that the list cannot have.
	Example string
}

func toolsOf(o *object, chosen string) (choice toolChoice) {
	names := slices.Concat([]string{tool.RunCommand}, tool.Names(tool.Builtin()), []string{tool.AskUser, tool.Publish})
	for _, custom := range o.Spec.CustomTools {
		names = append(names, custom.Name)
	}
	for _, name := range append(names, chosen) {
		if name != "" && !slices.Contains(choice.Names, name) {
			choice.Names = append(choice.Names, name)
		}
	}
	if len(o.Spec.MCPServers) > 0 {
		choice.Example = o.Spec.MCPServers[0].Name + "__TOOL"
	} else if o.isCluster() {
		choice.Example = "SERVER__TOOL"
	}
	return choice
}

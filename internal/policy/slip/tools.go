package slip

import (
	"cmp"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// foreignTools are other agents' names for the built-in tools.
var foreignTools = map[string]string{
	"Bash": tool.RunCommand, "Shell": tool.RunCommand, "Read": tool.ReadFile, "Write": tool.WriteFile, "Edit": tool.EditFile,
	"MultiEdit": tool.EditFile, "Glob": tool.FindFiles, "Grep": tool.SearchFiles, "WebFetch": tool.FetchURL,
}

var (
	foreignTool = rewrite("is another agent's name for the tool", func(name string) string { return cmp.Or(foreignTools[name], name) })
	foreignMCP  = replace(isForeign, `^mcp__(.+__.+)`, "$1")
	anyCall     = replace(isForeign, `^(\w+)(\(\*{0,2}\)|:\*)$`, "$1")
	toolSlips   = typing(brackets, folded, alternatives, several, anyCall, foreignTool, foreignMCP, anchors, dash)
)

// Tool checks the name of a tool that the policy does not know.
func Tool(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only the tools that are meant")
	}
	cause, meant := mend(entry, toolSlips...)
	if len(meant) == 1 {
		if rule := foreignRule.FindStringSubmatch(meant[0]); rule != nil {
			return Finding{Cause: isForeign + ", and only a tool's name belongs here", Fix: placeFor(rule[1], rule[2])}
		}
	}
	return finding(cause, meant)
}

// placeFor says where a policy has what another agent writes as Tool(argument).
func placeFor(name, argument string) string {
	_, paths := mend(strings.TrimPrefix(argument, "./"), pathSlips...)
	switch name {
	case "Read", "Glob", "Grep":
		return "to hide the files, put " + quote(paths...) + " in sandbox.hidden"
	case "Write", "Edit", "MultiEdit":
		return "in gating.rules, write a rule with categories: [write], inside: [" + quote(paths...) + "]"
	case "WebFetch":
		return "in network.allow, list the hosts that may be reached, as in host: " + quote(argument)
	}
	_, lines := mend(argument, programSlips...)
	return "in commands.rules, write " + rulesFor(lines)
}

var (
	address      = replace("is a URL, but only its host belongs here", `^(?:\w+://([^/]+).*|([^/]*[a-z])/.*)$`, "$1$2")
	subdomains   = replace(`does not start with "*.", which stands for all subdomains`, `^(\.|\*\*\.|\.\*\\?\.|\*)(\w)`, "*.$2")
	severalHosts = split(holdsSeveral, `\s+`)
	hostSlips    = typing(folded, alternatives, several, severalHosts, foreign, address, regexpWildcards, subdomains, dash)
	hostAndPort  = regexp.MustCompile(`^([^:]+):(\d+)$`)
)

// Host checks the host of a rule in network.allow.
func Host(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only the hosts that may be reached")
	}
	cause, meant := mend(entry, hostSlips...)
	if len(meant) > 1 {
		return Finding{Cause: cause, Fix: "write a rule for each of " + quote(meant...)}
	}
	if parts := hostAndPort.FindStringSubmatch(strings.Join(meant, "")); parts != nil {
		return Finding{Cause: cmp.Or(cause, "holds a port"), Fix: "write host: " + quote(parts[1]) + ", ports: [" + parts[2] + "]"}
	}
	return finding(cause, meant)
}

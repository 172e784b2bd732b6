package typo

import (
	"cmp"
	"regexp"
	"strings"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// otherAgentTools are other agents' names for the built-in tools.
var otherAgentTools = map[string]string{
	"Bash": tool.RunCommand, "Shell": tool.RunCommand, "Read": tool.ReadFile, "Write": tool.WriteFile, "Edit": tool.EditFile,
	"MultiEdit": tool.EditFile, "Glob": tool.FindFiles, "Grep": tool.SearchFiles, "WebFetch": tool.FetchURL,
}

var (
	otherAgentTool = rewrite("is another agent's name for the tool", func(name string) string { return cmp.Or(otherAgentTools[name], name) })
	otherAgentMCP  = replace(isOtherAgentSyntax, `^mcp__(.+__.+)`, "$1")
	anyCall        = replace(isOtherAgentSyntax, `^(\w+)(\(\*{0,2}\)|:\*)$`, "$1")
	toolMistakes   = withCommon(brackets, folded, alternatives, several, anyCall, otherAgentTool, otherAgentMCP, anchors, dash)
)

// Tool checks the name of a tool that the policy does not know.
func Tool(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only the tools that are meant")
	}
	cause, meant := correct(entry, toolMistakes...)
	if len(meant) == 1 {
		if rule := otherAgentRule.FindStringSubmatch(meant[0]); rule != nil {
			return Finding{Cause: isOtherAgentSyntax + ", and only a tool's name belongs here", Fix: equivalentOf(rule[1], rule[2])}
		}
	}
	return finding(cause, meant)
}

// equivalentOf says how to express in a policy what another agent writes as Tool(argument).
func equivalentOf(name, argument string) string {
	_, paths := correct(strings.TrimPrefix(argument, "./"), pathMistakes...)
	switch name {
	case "Read", "Glob", "Grep":
		return "to hide the files, put " + quote(paths...) + " in sandbox.hidden"
	case "Write", "Edit", "MultiEdit":
		return "in gating.rules, write a rule with categories: [write], inside: [" + quote(paths...) + "]"
	case "WebFetch":
		return "in network.allow, list the hosts that may be reached, as in host: " + quote(argument)
	}
	_, lines := correct(argument, programMistakes...)
	return "in commands.rules, write " + rulesFor(lines)
}

var (
	address      = replace("is a URL, but only its host belongs here", `^(?:\w+://([^/]+).*|([^/]*[a-z])/.*)$`, "$1$2")
	subdomains   = replace(`does not start with "*.", which stands for all subdomains`, `^(\.|\*\*\.|\.\*\\?\.|\*)(\w)`, "*.$2")
	severalHosts = split(holdsSeveral, `\s+`)
	hostMistakes = withCommon(folded, alternatives, several, severalHosts, otherAgentSyntax, address, regexpWildcards, subdomains, dash)
	hostAndPort  = regexp.MustCompile(`^([^:]+):(\d+)$`)
)

// Host checks the host of a rule in network.allow.
func Host(entry string) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only the hosts that may be reached")
	}
	cause, meant := correct(entry, hostMistakes...)
	if len(meant) > 1 {
		return Finding{Cause: cause, Fix: "write a rule for each of " + quote(meant...)}
	}
	if parts := hostAndPort.FindStringSubmatch(strings.Join(meant, "")); parts != nil {
		return Finding{Cause: cmp.Or(cause, "holds a port"), Fix: "write host: " + quote(parts[1]) + ", ports: [" + parts[2] + "]"}
	}
	return finding(cause, meant)
}

package policy

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxServers           = 16
	maxServerName        = 24
	defaultServerSeconds = 60
)

// serverName allows no "__" and no final "_", so that a tool's name identifies exactly one server.
var serverName = regexp.MustCompile(`^[a-zA-Z](_?[a-zA-Z0-9-])*$`)

// Server is an MCP server that a policy declares.
type Server struct {
	*tool.Server
	Credential *v1alpha1.HostCredential
}

// server compiles a declared server, and makes the names of its tools known to the rules.
func (c *compiler) server(path *field.Path, spec v1alpha1.MCPServer) Server {
	if !serverName.MatchString(spec.Name) || len(spec.Name) > maxServerName {
		c.Invalid(path.Child("name"), spec.Name, `must be a letter and then up to 23 letters, digits, "-" or "_", without "__" or a last "_"`)
	} else if slices.Contains(c.servers, spec.Name) {
		c.Invalid(path.Child("name"), spec.Name, "is the name of another server; choose a new one")
	}
	c.servers = append(c.servers, spec.Name)
	switch {
	case spec.URL != "" && spec.Command != nil:
		c.Problem(path, "has both url and command; give one of them")
	case spec.URL != "":
		c.remoteServer(path, spec)
	case spec.Command != nil:
		c.localServer(path, spec)
	default:
		c.Required(path.Child("url"), "give the server's url, or the command that starts it")
	}
	return Server{Credential: spec.Credential, Server: &tool.Server{
		Name: spec.Name, URL: spec.URL, Command: spec.Command, Env: spec.Env,
		Timeout: c.timeout(path.Child("timeoutSeconds"), spec.TimeoutSeconds, defaultServerSeconds),
	}}
}

func (c *compiler) remoteServer(path *field.Path, spec v1alpha1.MCPServer) {
	name, port, ok := Destination(spec.URL)
	switch u, _ := url.Parse(spec.URL); {
	case !ok || port < 1 || port > 65535:
		c.Problem(path.Child("url"), "must be an HTTP or HTTPS URL, such as https://mcp.example.com/mcp")
	case u.User != nil:
		c.Problem(path.Child("url"), "holds a user name or password; put it in a Secret, and give credential")
	case host.IsMetadata(name):
		c.Problem(path.Child("url"), "is a cloud's metadata service, which is never reached; remove it")
	case u.Scheme == "http" && spec.Credential != nil:
		c.Warn(path.Child("url"), "is not HTTPS, so the credential travels in the clear")
	}
	if spec.Env != nil {
		c.Problem(path.Child("env"), "is only for a server with a command; remove it")
	}
	if spec.Credential == nil {
		return
	}
	c.credential(path.Child("credential"), spec.Credential, false)
	if spec.Credential.ApprovedOnly {
		c.Problem(path.Child("credential", "approvedOnly"), "cannot hold, as listing the tools needs the credential; put %s__* in permissions.approvalRequired", spec.Name)
	}
}

func (c *compiler) localServer(path *field.Path, spec v1alpha1.MCPServer) {
	c.program(path.Child("command"), spec.Command)
	if spec.Credential != nil {
		c.Problem(path.Child("credential"), "is only for a server with a url; give it to the host that the program calls, in network.allow")
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(spec.Env[name], 0) {
			c.Problem(path.Child("env").Key(text.Line(name, 64)), `must have a name without "=", and no NUL character`)
		}
	}
}

// serves reports whether a tool's name belongs to one of the policy's MCP servers.
func (c *compiler) serves(name string) bool {
	server, isMCP := tool.ServerOf(name)
	return isMCP && slices.Contains(c.servers, server)
}

// anyTool returns a placeholder for the tools of a server that no rule names.
func anyTool(s *tool.Server) tool.Tool { return s.Unlisted(s.Prefix() + "*") }

// whyServerForbidden returns the setting that forbids starting or contacting a server, or "".
func (p *Policy) whyServerForbidden(s *tool.Server) string {
	switch {
	case s == nil:
		return ""
	case s.URL != "" && !p.runs.mcpURLs.allows(s.URL):
		return "runs.mcpURLs (the server's url is not listed)"
	case s.Command == nil || !p.Cluster:
		return ""
	}
	// The server starts before any call and without an approval, so its command must be allowed outright.
	settings := []string{"env", "--"}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		settings = append(settings, name+"="+s.Env[name])
	}
	v := stricter(p.startVerdict(s.Command), p.startVerdict(slices.Concat(settings, s.Command)))
	if v.Action == allow {
		return ""
	}
	return strings.TrimPrefix(v.Explain(), p.Name+" ") + ", so the server's program may not run unasked"
}

// startVerdict judges a server's command as a call of run_command and of run_python, and returns the laxer verdict.
func (p *Policy) startVerdict(command []string) Verdict {
	as := func(name string) Verdict {
		t, _ := tool.Find(builtinTools, name)
		t.Program = &tool.Program{Command: command}
		return p.judge(&call{tool: t, args: tool.Args{tool.CommandArg: strings.Join(command, " ")}, callState: &callState{}}, (*call).lexicalPath)
	}
	byCommand, byPython := as(tool.RunCommand), as(tool.RunPython)
	if byCommand.Action.StricterThan(byPython.Action) {
		return byPython
	}
	return byCommand
}

// whyServerUnusable returns the setting that blocks every tool of a server, or "".
func (p *Policy) whyServerUnusable(s *tool.Server) string {
	named := slices.Clone(p.permissions.allow)
	for _, r := range p.gatingRules() {
		named = append(named, r.tools...)
	}
	cause := p.whyAlwaysBlocked(anyTool(s))
	for _, name := range named {
		if cause != "" && strings.HasPrefix(name, s.Prefix()) && p.whyAlwaysBlocked(s.Unlisted(name)) == "" {
			return ""
		}
	}
	return cause
}

// whyAlwaysBlocked returns the setting that blocks every call of a tool, or "".
func (p *Policy) whyAlwaysBlocked(t tool.Tool) string {
	if cause := p.whyOmitted(t); cause != "" {
		return cause
	}
	for _, r := range p.gatingRules() {
		switch {
		case !r.covers(t):
		case r.action != block:
			return ""
		case r.when == nil && !r.onPath():
			return r.field
		}
	}
	if cmp.Or(p.gating, &gating{}).fallback == block {
		return "gating.default"
	}
	return ""
}

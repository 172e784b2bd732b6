package policy

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Listings holds the tools that MCP servers have listed, by the server's name.
type Listings map[string][]tool.Tool

// admitServers divides the declared MCP servers into those that the run may use and those that a policy withholds.
func (g *Gate) admitServers() {
	g.withheld = map[string]Verdict{}
	for _, s := range g.own().servers {
		for _, p := range slices.Backward(g.enforced) {
			if cause := cmp.Or(p.whyServerUnusable(s.Server), p.whyServerForbidden(s.Server)); cause != "" {
				g.withheld[s.Name] = p.blockFor(cause)
			}
		}
		if _, withheld := g.withheld[s.Name]; !withheld {
			g.servers = append(g.servers, s)
		}
	}
}

// Servers returns the MCP servers that the run may start or reach.
func (g *Gate) Servers() []Server { return g.servers }

// Server finds a server by name among Servers.
func (g *Gate) Server(name string) (Server, bool) {
	if i := slices.IndexFunc(g.servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return g.servers[i], true
	}
	return Server{}, false
}

// WithheldServers returns a sentence for each declared server that the run may not use, naming the policy that
// forbids it.
func (g *Gate) WithheldServers() (causes []string) {
	for _, s := range g.own().servers {
		if v, withheld := g.withheld[s.Name]; withheld {
			causes = append(causes, "The MCP server "+s.Name+" is not used, because of "+v.Reason+".")
		}
	}
	return causes
}

// WithListings returns a copy of the gate whose MCP tools are exactly those listed. A gate without listings judges
// MCP tools by name alone, and leaves them out of Tools.
func (g *Gate) WithListings(listings Listings) *Gate {
	if len(g.servers) == 0 {
		return g
	}
	adapted := *g
	adapted.listed = true
	adapted.candidates = g.adaptCandidates(func(c *Gate) *Gate { return c.WithListings(listings) })
	adapted.tools = slices.DeleteFunc(slices.Clone(g.tools), func(t tool.Tool) bool { return t.Server != nil })
	for _, s := range g.servers {
		for _, t := range listings[s.Name] {
			t.Server = s.Server
			if g.omissionVerdict(t).Action != block {
				adapted.tools = append(adapted.tools, t)
			}
		}
	}
	return &adapted
}

// unlisted returns a placeholder tool, if the name could belong to one of the run's MCP servers.
func (g *Gate) unlisted(name string) (tool.Tool, bool) {
	server, isMCP := tool.ServerOf(name)
	if s, used := g.Server(server); isMCP && used && validName.MatchString(name) {
		return s.Unlisted(name), true
	}
	return tool.Tool{}, false
}

// BoundsServers reports whether any guardrail restricts the URLs of MCP servers.
func (g *Gate) BoundsServers() bool {
	return slices.ContainsFunc(slices.Concat(g.enforced, g.audited), func(p *Policy) bool { return p.runs.mcpURLs != nil })
}

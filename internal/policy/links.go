package policy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Protected returns the directories and globs in which a rule asks or blocks, and the globs of sandbox.hidden. The
// caller finds the symbolic links among them, and passes those as Call.Links.
func (g *Gate) Protected() (dirs []string, globs workspace.Globs) { return protectedBy(g.enforced) }

// ProtectedInAudit is Protected for the guardrails in Audit, and Call.AuditLinks.
func (g *Gate) ProtectedInAudit() (dirs []string, globs workspace.Globs) {
	return protectedBy(g.audited)
}

func protectedBy(policies []*Policy) (dirs []string, globs workspace.Globs) {
	set := directories{}
	for _, p := range policies {
		globs = append(globs, p.sandbox.hidden...)
		for _, r := range p.gatingRules() {
			if r.action != allow {
				maps.Copy(set, r.inside)
			}
		}
	}
	delete(set, ".")
	return slices.Sorted(maps.Keys(set)), globs
}

// linkVerdict applies the rules about a protected symbolic link to a file tool that names the link's target instead.
// It returns the zero Verdict if no such rule applies.
func (p *Policy) linkVerdict(c *call, paths pathView) (v Verdict) {
	if len(c.links) == 0 || !c.tool.OnPath {
		return v
	}
	name := c.path(paths, tool.PathArg)
	for _, link := range c.links {
		if name == ambiguous || !workspace.Within(name, link.Target) {
			continue
		}
		if link.Name == workspace.AnyName {
			v = stricter(v, p.unlistedHistoryVerdict(c))
			continue
		}
		alias := fixedPath(path.Join(link.Name, strings.TrimPrefix(name+"/", link.Target+"/")))
		v = stricter(v, p.hiddenVerdict(c, alias))
		// Only a rule with `inside` counts here. The default applies to the path under its own name.
		if r, _ := p.gating.firstMatch(c, alias); r != nil && len(r.inside) > 0 && r.action != allow {
			v = stricter(v, p.gatingVerdict(c, alias))
		}
	}
	return v
}

// unlistedHistoryVerdict keeps the file tools from reading a git directory whose history is unknown, if the policy
// hides any file. The history could contain that file.
func (p *Policy) unlistedHistoryVerdict(c *call) Verdict {
	const cause = ", as git could not list the history of this repository"
	switch {
	case !c.showsContent():
	case len(p.sandbox.hidden) > 0:
		return p.blockFor("sandbox.hidden" + cause)
	case slices.ContainsFunc(p.gatingRules(), func(r *gatingRule) bool { return r.action == block && len(r.inside) > 0 && r.covers(readFile) }):
		return p.blockFor("gating.rules" + cause)
	}
	return Verdict{}
}

// editVerdict blocks edit_file wherever a rule blocks read_file, because an edit reveals whether a file contains a
// text.
func (p *Policy) editVerdict(c *call, paths pathView) Verdict {
	if c.tool.Name != tool.EditFile {
		return Verdict{}
	}
	read := &call{tool: readFile, args: readFile.WithDefaults(tool.Args{tool.PathArg: c.args[tool.PathArg]}), callState: c.callState}
	v := stricter(p.gatingVerdict(read, paths), p.linkVerdict(read, paths))
	c.pathWasRead = c.pathWasRead || read.pathWasRead
	if v.Action != block {
		return Verdict{}
	}
	v.Reason += ", which blocks reading the file"
	return v
}

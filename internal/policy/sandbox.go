package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/policy/typo"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxAlternatives limits the brace groups in a glob, because each group multiplies the cost of matching.
const maxAlternatives = 4

type sandbox struct {
	// writable is nil if the spec does not set it.
	writable directories
	hidden   workspace.Globs
	// backends is nil if the spec does not set it.
	backends []v1alpha1.Sandbox
}

func (c *compiler) sandbox(path *field.Path, spec *v1alpha1.SandboxRules) sandbox {
	return sandbox{
		writable: newDirectories(strict.Each(&c.Checker, path.Child("writable"), spec.Writable, c.directory)),
		hidden:   c.hidden(path.Child("hidden"), spec.Hidden),
		backends: strict.Condition(&c.Checker, path.Child("backends"), spec.Backends, c.backend),
	}
}

var backends = []v1alpha1.Sandbox{v1alpha1.SandboxBubblewrap, v1alpha1.SandboxLandlock}

func (c *compiler) backend(path *field.Path, name v1alpha1.Sandbox) v1alpha1.Sandbox {
	if !slices.Contains(backends, name) {
		c.Invalid(path, string(name), text.Suggest(name, backends))
	}
	return name
}

// Backends lists the sandbox backends that every policy allows, the preferred backend first. The list may be empty.
func (g *Gate) Backends() []v1alpha1.Sandbox {
	preferred := backends
	for _, p := range slices.Backward(g.enforced) {
		if listed := p.sandbox.backends; listed != nil {
			preferred = slices.DeleteFunc(slices.Clone(listed), func(b v1alpha1.Sandbox) bool { return !slices.Contains(preferred, b) })
		}
	}
	return preferred
}

func (c *compiler) glob(path *field.Path, glob string) string {
	clean, err := workspace.Clean(typo.Anchor(glob))
	switch {
	case err != nil:
		c.Invalid(path, glob, err.Error())
	case clean == ".":
		return "**"
	case !doublestar.ValidatePattern(clean) || strings.Count(clean, "{") > maxAlternatives:
		c.Invalid(path, glob, "is not a valid glob, such as **/.env or keys/*.{pem,key}")
	case strings.Contains(clean, "*") && !strings.Contains(clean, "/") && clean != "**":
		c.Warn(path, "matches only at the top of the workspace; write **/%s to match at any depth", clean)
	}
	return clean
}

// hiddenVerdict keeps the file tools from showing what the sandbox hides.
func (p *Policy) hiddenVerdict(c *call, paths pathView) Verdict {
	if c.showsContent() && len(p.sandbox.hidden) > 0 && p.sandbox.hidden.Cover(c.path(paths, tool.PathArg)) {
		return p.verdict(block, "sandbox.hidden")
	}
	return Verdict{}
}

// Hidden returns the globs of what no process may read.
func (g *Gate) Hidden() workspace.Globs {
	var globs workspace.Globs
	for _, p := range g.enforced {
		globs = append(globs, p.sandbox.hidden...)
	}
	return globs
}

// Visible returns a filter for a call that walks the tree at root. The filter accepts a path if neither read_file
// nor the walking tool is blocked from it. If the call reached root through a symbolic link, the path is also judged
// under the link's name.
func (g *Gate) Visible(walk Call, root string) func(path string) bool {
	walker, exists := g.Tool(walk.Tool)
	named := (&call{args: walk.Args}).lexicalPath(tool.PathArg)
	blocked := func(name string) bool {
		shared := &callState{deps: walk.Deps, links: walk.Links}
		return slices.ContainsFunc(g.enforced, func(p *Policy) bool {
			return p.judge(&call{tool: readFile, callState: shared}, fixedPath(name)).Action == block ||
				p.judge(&call{tool: walker, args: walk.Args, callState: shared}, fixedPath(name)).Action == block
		})
	}
	return func(name string) bool {
		linked := named != ambiguous && named != root
		return exists && !blocked(name) && (!linked || !blocked(path.Join(named, strings.TrimPrefix(name+"/", root+"/"))))
	}
}

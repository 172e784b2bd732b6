package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

const (
	httpsPort = 443
	// maxCredentials bounds the Secrets that one pod mounts.
	maxCredentials = 32
)

// network is a compiled network.allow. It is nil if the policy has no such list.
type network struct{ rules []hostRule }

type hostRule struct {
	// host is the normalized name. For a wildcard it is the suffix with its leading dot, or "" for every host.
	host         string
	wildcard     bool
	ports        []int64
	approvedOnly bool
	credential   *v1alpha1.HostCredential
	requestScope
}

func (c *compiler) network(path *field.Path, spec *v1alpha1.NetworkRules) *network {
	if spec.Allow == nil {
		return nil
	}
	n := &network{rules: strict.Each(&c.Checker, path.Child("allow"), spec.Allow, c.hostRule)}
	c.AtMost(path.Child("allow"), len(n.credentials()), maxCredentials, "credentials")
	return n
}

func (c *compiler) hostRule(path *field.Path, spec v1alpha1.HostRule) hostRule {
	r := hostRule{ports: strict.Condition(&c.Checker, path.Child("ports"), spec.Ports, c.port), approvedOnly: spec.ApprovedOnly, credential: spec.Credential}
	r.requestScope = c.requestScope(path, spec)
	if r.ports == nil {
		r.ports = []int64{httpsPort}
	}
	name, below := strings.CutPrefix(spec.Host, "*.")
	normal, err := host.Normalize(name)
	_, notAddress := netip.ParseAddr(normal)
	switch {
	case spec.Host == "*":
		r.wildcard = true
	case err != nil, strings.ContainsAny(name, "*/"), below && notAddress == nil:
		c.Invalid(path.Child("host"), spec.Host, `must be a name, an IP address, "*.DOMAIN" or "*", with no scheme, port or path`)
	case host.IsMetadata(normal):
		c.Invalid(path.Child("host"), spec.Host, "is a cloud's metadata service, which is never reached; remove it")
	case below:
		r.host, r.wildcard = "."+normal, true
	default:
		r.host = normal
	}
	if spec.Credential != nil {
		c.credential(path.Child("credential"), spec.Credential, r.wildcard)
	}
	return r
}

func (c *compiler) port(path *field.Path, port int64) int64 {
	if port < 1 || port > 65535 {
		c.Problem(path, "must be from 1 to 65535")
	}
	return port
}

func (c *compiler) credential(path *field.Path, spec *v1alpha1.HostCredential, wildcard bool) {
	switch ref := spec.SecretRef; {
	case c.policy.Cluster:
		c.Problem(path, "belongs in a ToolPolicy, as a guardrail grants nothing; move it there")
	case wildcard:
		c.Problem(path, "would go to any host that the wildcard matches; give the exact host a rule of its own")
	case len(validation.IsDNS1123Subdomain(ref.Name))+len(validation.IsConfigMapKey(ref.Key)) > 0:
		c.Problem(path.Child("secretRef"), "must give the name and a key of a Secret in this namespace")
	case spec.Username != "" && spec.Header != "":
		c.Problem(path, "has both username and header; give one of them")
	case strings.Contains(spec.Username, ":"):
		c.Invalid(path.Child("username"), spec.Username, `cannot hold ":"`)
	case spec.Header != "" && !httpguts.ValidHeaderFieldName(spec.Header):
		c.Invalid(path.Child("header"), spec.Header, "must be the name of a header, such as X-API-Key")
	}
}

// match returns the rule for a normalized host, or nil. An exact rule wins over a wildcard.
func (n *network) match(name string, port int) (match *hostRule) {
	if n == nil {
		return nil
	}
	for i := range n.rules {
		switch r := &n.rules[i]; {
		case !r.covers(name, port):
		case r.wildcard:
			match = cmp.Or(match, r)
		case match == nil || match.wildcard || match.credential == nil:
			match = r
		}
	}
	return match
}

func (r *hostRule) covers(name string, port int) bool {
	return slices.Contains(r.ports, int64(port)) && (r.host == name || r.wildcard && strings.HasSuffix(name, r.host))
}

// needsApproval reports whether a host is open only to approved calls. The most specific rule decides, and among
// equally specific rules the strictest.
func (n *network) needsApproval(name string, port int) (needs bool) {
	closest := -1
	for _, r := range n.rules {
		if r.covers(name, port) && len(r.host) >= closest {
			needs = r.approvedOnly || needs && len(r.host) == closest
			closest = len(r.host)
		}
	}
	return needs
}

func (n *network) credentials() (refs []v1alpha1.SecretKeyReference) {
	for _, r := range cmp.Or(n, &network{}).rules {
		if r.credential != nil && !slices.Contains(refs, r.credential.SecretRef) {
			refs = append(refs, r.credential.SecretRef)
		}
	}
	return refs
}

// Route is the policies' decision on one outgoing connection.
type Route struct {
	// Refusal says which policy refuses the connection. It is empty if the connection is allowed.
	Refusal string
	// NeedsApproval is set if the connection is refused only because the call was not approved.
	NeedsApproval bool
	// Exact is set if every policy that has a list names the host without a wildcard.
	Exact      bool
	Credential *v1alpha1.HostCredential
	// Requests is set if the policy names methods or paths for the host. It must then judge each request, and gives the credential.
	Requests *RequestRules
}

// Route judges a connection to a normalized host. approved are the approved questions of the call that connects.
func (g *Gate) Route(name string, port int, approved []Question) Route {
	route := Route{Exact: true}
	for _, p := range g.enforced {
		if p.Cluster && p.network == nil {
			continue
		}
		r := p.network.match(name, port)
		if r == nil {
			return Route{Refusal: p.Name + " " + unlisted(name, port)}
		}
		route.Exact, route.Credential = route.Exact && !r.wildcard, cmp.Or(route.Credential, r.credential)
	}
	route.Requests = g.own().requestRules(name, port, approved)
	if route.Requests != nil {
		route.Credential = nil
	}
	for _, p := range g.enforced {
		if p == g.own() && route.Requests != nil {
			continue
		}
		if p.network != nil && p.network.needsApproval(name, port) && !p.acceptsApproval(approved) {
			return Route{Refusal: fmt.Sprintf("%s network.allow opens %.256s only to an approved call", p.Name, name), NeedsApproval: true}
		}
	}
	if route.Credential != nil && route.Credential.ApprovedOnly && !g.own().acceptsApproval(approved) {
		route.Credential = nil
	}
	return route
}

func unlisted(name string, port int) string {
	return fmt.Sprintf("network.allow does not list %.256s, port %d", name, port)
}

// Hosts describes, for the model, the hosts that the run's own policy allows.
func (g *Gate) Hosts() (hosts []string) {
	for _, r := range cmp.Or(g.own().network, &network{}).rules {
		name := r.host
		if r.wildcard {
			name = "*" + name
		}
		if !slices.Equal(r.ports, []int64{httpsPort}) {
			name += fmt.Sprint(" on the ports ", r.ports)
		}
		if r.narrows() {
			name += " for " + r.String()
		}
		if r.approvedOnly {
			name += " (only in a call that a person approves, which escalate: true asks for)"
		} else if r.credential != nil && r.credential.ApprovedOnly {
			name += " (authenticated only in a call that a person approves, which escalate: true asks for)"
		}
		hosts = append(hosts, name)
	}
	return hosts
}

// NetworkFingerprint returns a text that changes whenever the hosts that any policy allows change.
func (g *Gate) NetworkFingerprint() string {
	var terms strings.Builder
	for _, p := range g.enforced {
		if p.network != nil {
			terms.WriteString(";")
			for _, r := range p.network.rules {
				fmt.Fprintln(&terms, r.host, r.wildcard, r.ports, r.approvedOnly, r.requestScope)
			}
		}
	}
	return terms.String()
}

// Credentials lists the secrets that the proxy and the MCP servers may need.
func (g *Gate) Credentials() []v1alpha1.SecretKeyReference {
	refs := g.own().network.credentials()
	for _, s := range g.servers {
		if s.Credential != nil && !slices.Contains(refs, s.Credential.SecretRef) {
			refs = append(refs, s.Credential.SecretRef)
		}
	}
	return refs
}

// Destination returns the normalized host and the port of an HTTP or HTTPS URL.
func Destination(address string) (name string, port int, ok bool) {
	u, err := url.Parse(address)
	if err != nil {
		return "", 0, false
	}
	usual, isHTTP := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	port, portErr := strconv.Atoi(cmp.Or(u.Port(), usual))
	name, err = host.Normalize(u.Hostname())
	return name, port, isHTTP && err == nil && portErr == nil
}

// fetchVerdict blocks fetch_url for a host or a path that the policy's list lacks, and asks for one that is approvedOnly.
// The proxy enforces the same list, whatever the verdict.
func (p *Policy) fetchVerdict(c *call) Verdict {
	address, given := c.args[tool.URLArg].(string)
	if c.tool.Name != tool.FetchURL || p.network == nil || !given {
		return Verdict{}
	}
	name, port, ok := Destination(address)
	switch requests := p.requestRules(name, port, nil); {
	case !ok:
		return p.blockFor("network.allow (the URL is not HTTP or HTTPS to a plainly written host)")
	case p.network.match(name, port) == nil:
		return p.blockFor(unlisted(name, port))
	case requests != nil:
		return requests.fetchVerdict(address)
	case p.network.needsApproval(name, port):
		return p.verdict(approve, "network.allow")
	}
	return Verdict{}
}

package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/urlpath"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

var httpMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// requestScope is the requests that a host's rule covers. A nil list does not narrow them.
type requestScope struct {
	methods  []string
	prefixes []urlpath.Path
}

func (c *compiler) requestScope(path *field.Path, spec v1alpha1.HostRule) requestScope {
	if spec.Credential == nil && (spec.Methods != nil || spec.PathPrefixes != nil) {
		c.Problem(path, "has methods or pathPrefixes but no credential, without which the proxy does not read requests; add one in a ToolPolicy, or remove them")
	}
	return requestScope{
		methods:  strict.Condition(&c.Checker, path.Child("methods"), spec.Methods, c.method),
		prefixes: strict.Condition(&c.Checker, path.Child("pathPrefixes"), spec.PathPrefixes, c.pathPrefix),
	}
}

func (c *compiler) method(path *field.Path, method string) string {
	if !slices.Contains(httpMethods, method) {
		c.Invalid(path, method, "must be one of "+strings.Join(httpMethods, ", ")+", in capitals")
	}
	return method
}

func (c *compiler) pathPrefix(path *field.Path, written string) urlpath.Path {
	prefix, err := urlpath.Parse(written)
	switch {
	case !strings.HasPrefix(written, "/"):
		c.Invalid(path, written, `must start with "/", with no scheme or host, such as /repos/acme/api`)
	case strings.ContainsAny(written, "*{}?#, "):
		c.Invalid(path, written, "must be one plain path, with no pattern, query, comma or space; a prefix already covers all below it")
	case err != nil:
		c.Invalid(path, written, err.Error()+", so no request can match it; correct or remove it")
	case prefix.Depth() != strings.Count(strings.TrimSuffix(written, "/"), "/"):
		c.Invalid(path, written, `has ".", ".." or "//"; write the path that it stands for`)
	}
	return prefix
}

func (s requestScope) narrows() bool { return s.methods != nil || s.prefixes != nil }

// String describes a scope that narrows, for the model.
func (s requestScope) String() string {
	methods, paths := "any method", "any path"
	if s.methods != nil {
		methods = strings.Join(s.methods, " or ")
	}
	if s.prefixes != nil {
		var prefixes []string
		for _, prefix := range s.prefixes {
			prefixes = append(prefixes, prefix.String())
		}
		paths = strings.Join(prefixes, " or ") + " and below"
	}
	return methods + " on " + paths
}

// rank says how closely the scope fits a request, or is -1 if it does not cover it. A longer prefix is closer, and then a
// list of methods. view is applied to each path before it is compared.
func (s requestScope) rank(method string, path urlpath.Path, view func(urlpath.Path) urlpath.Path) int {
	depth := -1
	if s.prefixes == nil {
		depth = 0
	}
	path = view(path)
	for _, prefix := range s.prefixes {
		if prefix = view(prefix); path.Within(prefix) {
			depth = max(depth, prefix.Depth())
		}
	}
	switch {
	case depth >= 0 && s.methods == nil:
		return 2 * depth
	case depth >= 0 && slices.Contains(s.methods, method):
		return 2*depth + 1
	}
	return -1
}

// RequestRules are the rules of a host whose requests are judged one by one, by method and path.
type RequestRules struct {
	policy *Policy
	host   string
	rules  []hostRule
	// approved says that the call is approved as the policy requires.
	approved bool
}

// requestRules returns the exact rules for a host if one of them names methods or paths, and otherwise nil.
func (p *Policy) requestRules(name string, port int, approved []Question) *RequestRules {
	if p.network == nil {
		return nil
	}
	var rules []hostRule
	for _, r := range p.network.rules {
		if !r.wildcard && r.covers(name, port) {
			rules = append(rules, r)
		}
	}
	if !slices.ContainsFunc(rules, hostRule.narrows) {
		return nil
	}
	return &RequestRules{policy: p, host: name, rules: rules, approved: p.acceptsApproval(approved)}
}

// NameMethods reports whether any of the rules names methods.
func (rr *RequestRules) NameMethods() bool {
	return slices.ContainsFunc(rr.rules, func(r hostRule) bool { return r.methods != nil })
}

// RequestRoute is a policy's decision on one request.
type RequestRoute struct {
	// Refusal says why the request is refused. It is empty if the request is allowed.
	Refusal string
	// NeedsApproval is set if the request is refused only because the call was not approved.
	NeedsApproval bool
	// Path is the percent-encoded path that was judged. No other may be sent.
	Path       string
	Credential *v1alpha1.HostCredential
}

// Route judges a request by its method and its percent-encoded path.
func (rr *RequestRules) Route(method, escapedPath string) RequestRoute {
	route := rr.judge(method, escapedPath)
	if route.Refusal != "" {
		route.Refusal = rr.policy.Name + " " + route.Refusal
	}
	return route
}

// judge is Route, without the policy's name in a refusal.
func (rr *RequestRules) judge(method, escapedPath string) RequestRoute {
	path, err := urlpath.Parse(escapedPath)
	if err != nil {
		return RequestRoute{Refusal: fmt.Sprintf("network.allow cannot judge a path that %v, as servers differ in how they read it", err)}
	}
	request := text.Line(method, 20) + " " + text.Line(path.String(), 100)
	closest := rr.closest(method, path, func(p urlpath.Path) urlpath.Path { return p })
	if closest == nil {
		return RequestRoute{Refusal: fmt.Sprintf("network.allow does not allow %s at %.256s, only %s", request, rr.host, text.List(rr.rules, 5, hostRule.String))}
	}
	route := RequestRoute{Path: path.String()}
	if i := slices.IndexFunc(closest, func(r hostRule) bool { return r.credential != nil }); i >= 0 {
		route.Credential = closest[i].credential
	}
	if rr.approved {
		return route
	}
	// Another spelling of a path must not get past the rule that keeps that path for approved calls.
	for _, r := range slices.Concat(closest, rr.closest(method, path, urlpath.Path.Loose)) {
		if r.approvedOnly {
			return RequestRoute{Refusal: fmt.Sprintf("network.allow opens %s at %.256s only to an approved call", request, rr.host), NeedsApproval: true}
		}
		if r.credential != nil && r.credential.ApprovedOnly {
			route.Credential = nil
		}
	}
	return route
}

// closest returns the rules that cover a request most closely.
func (rr *RequestRules) closest(method string, path urlpath.Path, view func(urlpath.Path) urlpath.Path) (closest []hostRule) {
	best := 0
	for _, r := range rr.rules {
		switch rank := r.rank(method, path, view); {
		case rank > best:
			best, closest = rank, []hostRule{r}
		case rank == best:
			closest = append(closest, r)
		}
	}
	return closest
}

// fetchVerdict judges fetch_url of a valid address.
func (rr *RequestRules) fetchVerdict(address string) Verdict {
	u, _ := url.Parse(address)
	switch route := rr.judge("GET", u.EscapedPath()); {
	case route.NeedsApproval:
		return rr.policy.verdict(approve, "network.allow")
	case route.Refusal != "":
		return rr.policy.blockFor(route.Refusal)
	}
	return Verdict{}
}

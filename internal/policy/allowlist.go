package policy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// allowlist is a list of globs. A nil allowlist allows everything.
type allowlist []pattern

type pattern struct {
	source  string
	matches func(string) bool
}

func (l allowlist) allows(value string) bool {
	return l == nil || slices.ContainsFunc(l, func(p pattern) bool { return p.matches(value) })
}

// wildcard compiles a glob in which "*" stands for any text, and "?" for any character.
func wildcard(glob string) *regexp.Regexp {
	source := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob))
	return regexp.MustCompile("^(?s:" + source + ")$")
}

func (c *compiler) textPattern(path *field.Path, glob string) pattern {
	if glob == "" || len(glob) > 2048 {
		c.Problem(path, "must be a glob of 1 to 2048 characters")
		return pattern{}
	}
	return pattern{glob, wildcard(glob).MatchString}
}

func (c *compiler) headerPattern(path *field.Path, glob string) pattern {
	lower := c.textPattern(path, strings.ToLower(glob))
	if lower.matches == nil {
		return lower
	}
	return pattern{glob, func(name string) bool { return lower.matches(strings.ToLower(name)) }}
}

// urlPattern matches the scheme, the host and the path separately. Matched as one string, https://*.example.com/*
// would also accept https://elsewhere.test/.example.com/.
func (c *compiler) urlPattern(path *field.Path, glob string) pattern {
	if p := c.textPattern(path, glob); p.matches == nil || strings.Trim(glob, "*") == "" {
		return p
	}
	scheme, rest, found := strings.Cut(glob, "://")
	host, below, hasPath := strings.Cut(rest, "/")
	if !found || host == "" {
		c.Invalid(path, glob, "must be a URL with globs in it, such as https://*.example.com/*")
	}
	if !hasPath && strings.HasSuffix(host, "*") {
		below = "*"
	}
	schemes, hosts, paths := wildcard(strings.ToLower(scheme)), wildcard(strings.ToLower(host)), wildcard(strings.TrimSuffix(below, "/"))
	return pattern{glob, func(address string) bool {
		u, err := url.Parse(address)
		if err != nil || u.User != nil || slices.Contains(strings.Split(u.Path, "/"), "..") {
			return false
		}
		given := strings.Trim(u.Path, "/")
		return schemes.MatchString(u.Scheme) && hosts.MatchString(strings.ToLower(u.Host)) && (paths.MatchString(given) || paths.MatchString(given+"/"))
	}}
}

// imagePattern matches the registry separately, so that a "*" in the registry cannot match another registry's paths.
// As for the kubelet, a glob or an image without a registry refers to Docker Hub.
func (c *compiler) imagePattern(path *field.Path, glob string) pattern {
	if p := c.textPattern(path, glob); p.matches == nil || strings.Trim(glob, "*") == "" {
		return p
	}
	registry, rest := splitImage(glob)
	registries, repositories := wildcard(registry), wildcard(rest)
	return pattern{glob, func(image string) bool {
		registry, rest := splitImage(image)
		return registries.MatchString(registry) && repositories.MatchString(rest)
	}}
}

func splitImage(image string) (registry, rest string) {
	const hub = "docker.io"
	registry, rest, found := strings.Cut(image, "/")
	if !found || !strings.ContainsAny(registry, ".:*") && registry != "localhost" && registry == strings.ToLower(registry) {
		registry, rest = hub, image
	}
	if registry == hub && !strings.Contains(rest, "/") && rest != "*" {
		rest = "library/" + rest
	}
	return registry, rest
}

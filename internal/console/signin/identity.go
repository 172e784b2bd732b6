package signin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/client-go/rest"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	emailClaim    = "email"
	verifiedClaim = "email_verified"
)

// claims are what a provider says about a person.
type claims map[string]any

// Mapping turns a provider's claims into a user and groups of the cluster.
type Mapping struct {
	UsernameClaim, UsernamePrefix string
	// GroupsClaim may be empty, for no groups.
	GroupsClaim, GroupsPrefix string
	// AllowedGroups have the prefix. If there are any, a person's other groups are dropped.
	AllowedGroups []string
}

// Validate refuses a mapping that nobody could sign in with, and an allowed group that nobody could have.
func (m Mapping) Validate() error {
	if m.UsernameClaim == "" {
		return errors.New("--username-claim is empty; name a claim, such as email or sub")
	}
	for flag, prefix := range map[string]string{"--username-prefix": m.UsernamePrefix, "--groups-prefix": m.GroupsPrefix} {
		if err := checkName(prefix + "name"); err != nil {
			return fmt.Errorf("%s is %q, which gives a name that %w; use a prefix such as oidc:, or none", flag, prefix, err)
		}
	}
	for _, group := range m.AllowedGroups {
		if err := checkName(group); err != nil {
			return fmt.Errorf("--allowed-groups has %q, which %w; remove it", group, err)
		}
		if !strings.HasPrefix(group, m.GroupsPrefix) {
			return fmt.Errorf("--allowed-groups has %q, which lacks the prefix of groups; write %q", group, m.GroupsPrefix+group)
		}
	}
	return nil
}

// identity returns whom to impersonate. Its UserName is never empty, as that would turn impersonation off.
func (m Mapping) identity(c claims) (rest.ImpersonationConfig, error) {
	name, err := m.username(c)
	if err != nil {
		return rest.ImpersonationConfig{}, err
	}
	groups, err := m.groups(c)
	if err != nil {
		return rest.ImpersonationConfig{}, err
	}
	return rest.ImpersonationConfig{UserName: name, Groups: groups}, nil
}

func (m Mapping) username(c claims) (string, error) {
	if c[m.UsernameClaim] == nil {
		return "", fmt.Errorf("the provider sent no claim %q, which should hold your name", m.UsernameClaim)
	}
	name, isString := c[m.UsernameClaim].(string)
	if !isString {
		return "", fmt.Errorf("the claim %q, which should hold your name, is not a string", m.UsernameClaim)
	}
	if err := checkPrefixed(m.UsernamePrefix, name); err != nil {
		return "", fmt.Errorf("your name %w", err)
	}
	if m.UsernameClaim == emailClaim {
		// Some providers let people type any address, and send no email_verified.
		switch verified, isBool := c[verifiedClaim].(bool); {
		case c[verifiedClaim] == nil:
			return "", fmt.Errorf("the provider sent no claim %q, so the address %.200q may not be yours; the provider must send it, or the console must take names from another claim", verifiedClaim, name)
		case !isBool:
			return "", fmt.Errorf("the claim %q is not a boolean", verifiedClaim)
		case !verified:
			return "", fmt.Errorf("your address %.200q is not verified; verify it at the provider", name)
		}
	}
	return m.UsernamePrefix + name, nil
}

func (m Mapping) groups(c claims) ([]string, error) {
	if m.GroupsClaim == "" || c[m.GroupsClaim] == nil {
		return nil, nil
	}
	values, isList := c[m.GroupsClaim].([]any)
	if !isList {
		values = []any{c[m.GroupsClaim]} // Some providers send a single group as a string.
	}
	var groups []string
	for _, value := range values {
		name, isString := value.(string)
		if !isString {
			return nil, fmt.Errorf("the claim %q, which should hold your groups, is not a string or a list of strings", m.GroupsClaim)
		}
		allowed := len(m.AllowedGroups) == 0 || slices.Contains(m.AllowedGroups, m.GroupsPrefix+name)
		if err := checkPrefixed(m.GroupsPrefix, name); err != nil && (allowed || errors.Is(err, errReserved)) {
			return nil, fmt.Errorf("your group %w", err)
		}
		if allowed {
			groups = append(groups, m.GroupsPrefix+name)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// hasName reports whether c has all the claims that username reads.
func (m Mapping) hasName(c claims) bool {
	return c[m.UsernameClaim] != nil && (m.UsernameClaim != emailClaim || c[verifiedClaim] != nil)
}

func (m Mapping) hasGroups(c claims) bool { return m.GroupsClaim == "" || c[m.GroupsClaim] != nil }

// complete fills in what an ID token's claims lack from the provider's user info.
func (m Mapping) complete(c, info claims) {
	if !m.hasName(c) && m.hasName(info) {
		// The two go together, so that one address cannot be taken as verified because another is.
		c[m.UsernameClaim], c[verifiedClaim] = info[m.UsernameClaim], info[verifiedClaim]
	}
	if !m.hasGroups(c) {
		c[m.GroupsClaim] = info[m.GroupsClaim]
	}
}

var errReserved = errors.New(`begins with "system:", which Kubernetes keeps for itself`)

func checkPrefixed(prefix, name string) error {
	for _, each := range []string{name, prefix + name} {
		if err := checkName(each); err != nil {
			return fmt.Errorf("%.200q %w", each, err)
		}
	}
	return nil
}

// checkName refuses, and never repairs, a name that a header would change or that could pass for another.
func checkName(name string) error {
	switch trimmed := strings.TrimSpace(name); {
	case trimmed == "":
		return errors.New("is empty")
	case strings.HasPrefix(strings.ToLower(trimmed), "system:"):
		return errReserved
	case trimmed != name:
		return errors.New("begins or ends with a space")
	case text.Name(name) != name || strings.ContainsRune(name, utf8.RuneError):
		return errors.New("has a control character, or another that cannot be shown")
	}
	return nil
}

package incluster

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/internal/console/signin"
)

// Options are the program's flags.
type Options struct {
	Listen, HealthListen string
	Origin               *url.URL
	Namespaces           []string
	Provider             signin.Provider
	Mapping              signin.Mapping
	SessionLifetime      time.Duration
	Kubeconfig           string
}

// Parse reads and checks the command line. It writes the usage to help.
func Parse(args []string, help io.Writer) (Options, error) {
	var o Options
	flags := flag.NewFlagSet("console", flag.ContinueOnError)
	flags.SetOutput(help)
	flags.StringVar(&o.Listen, "listen", ":8080", "the address of the pages, in plain HTTP")
	flags.StringVar(&o.HealthListen, "health-listen", ":8081", "the address of /healthz and /readyz")
	public := flags.String("url", "", "the origin that people open, such as https://gatehouse.example.com")
	namespaces := flags.String("namespaces", "", "namespaces to try for a person who may not list the whole cluster, with commas between them")
	flags.StringVar(&o.Provider.Issuer, "oidc-issuer", "", "the provider's issuer URL")
	flags.StringVar(&o.Provider.ClientID, "oidc-client-id", "", "the console's client ID at the provider")
	flags.StringVar(&o.Provider.SecretFile, "oidc-client-secret-file", "", "a file with the client's secret, which is read at each use")
	flags.StringVar(&o.Provider.CAFile, "oidc-ca-file", "", "a PEM file with the authorities of the provider's certificate, in place of the system's")
	scopes := flags.String("oidc-scopes", "openid,email,profile", "the scopes to ask for, with commas between them")
	flags.StringVar(&o.Mapping.UsernameClaim, "username-claim", "email", "the claim with a person's name")
	flags.StringVar(&o.Mapping.UsernamePrefix, "username-prefix", "oidc:", "what goes before each person's name")
	flags.StringVar(&o.Mapping.GroupsClaim, "groups-claim", "groups", "the claim with a person's groups; empty means no groups")
	flags.StringVar(&o.Mapping.GroupsPrefix, "groups-prefix", "oidc:", "what goes before each group's name")
	groups := flags.String("allowed-groups", "", "the groups that may be impersonated, with their prefix and with commas between them; empty means all")
	flags.DurationVar(&o.SessionLifetime, "session-lifetime", 8*time.Hour, "how long a sign-in lasts, even if the provider removes the person")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "a kubeconfig to use in place of the pod's ServiceAccount")
	err := flags.Parse(args)
	if err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; the console takes no arguments", flags.Arg(0))
	}
	o.Namespaces, o.Mapping.AllowedGroups = split(*namespaces), split(*groups)
	o.Provider.Scopes = split(strings.ReplaceAll(*scopes, " ", ","))
	if *groups != "" && len(o.Mapping.AllowedGroups) == 0 {
		return o, fmt.Errorf("--allowed-groups is %q, which names no group; name some, or leave it empty to allow all", *groups)
	}
	if o.Origin, err = parseOrigin(*public); err != nil {
		return o, fmt.Errorf("--url is %q, which %w", *public, err)
	}
	return o, o.validate()
}

func (o Options) validate() error {
	if _, err := parseURL(o.Provider.Issuer); err != nil {
		return fmt.Errorf("--oidc-issuer is %q, which %w", o.Provider.Issuer, err)
	}
	if o.Provider.ClientID == "" {
		return errors.New("--oidc-client-id is empty; give the ID under which the provider knows the console")
	}
	if o.SessionLifetime <= 0 {
		return fmt.Errorf("--session-lifetime is %s; give a positive time, such as 8h", o.SessionLifetime)
	}
	for _, name := range o.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--namespaces has %q, which is not the name of a namespace", name)
		}
	}
	return o.Mapping.Validate()
}

func split(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// parseURL takes only a URL to which credentials can go safely.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("is not a URL such as https://host.example.com")
	}
	if u.User != nil || strings.ContainsAny(raw, "?#") {
		return nil, errors.New("has a user, a query or a fragment; remove it")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address.
	if u.Scheme == "http" && !address.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost") {
		return nil, errors.New("is plain HTTP; use https, unless the host is localhost or a loopback address")
	}
	return u, nil
}

// parseOrigin spells an origin as browsers do, because the console compares it with their headers.
func parseOrigin(raw string) (*url.URL, error) {
	u, err := parseURL(raw)
	if err != nil {
		return nil, err
	}
	if u.Path != "" && u.Path != "/" {
		return nil, errors.New("has a path; give the console a host of its own")
	}
	if strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, errors.New("is not ASCII; write the host in its xn-- form")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), ":"+u.Port())
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return nil, errors.New("has no port from 1 to 65535")
		}
		if port != map[string]uint64{"http": 80, "https": 443}[u.Scheme] {
			host = fmt.Sprintf("%s:%d", host, port)
		}
	}
	return &url.URL{Scheme: u.Scheme, Host: host}, nil
}

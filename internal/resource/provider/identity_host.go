package provider

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// plainHost accepts only ASCII. Some other letters become ASCII in lower case, and yet name another host.
	plainHost = regexp.MustCompile(`^[A-Za-z0-9.-]+(:\d+)?$`)
	// bedrockHost captures the endpoint's kind and its region. A VPC endpoint has its own id in front.
	bedrockHost = regexp.MustCompile(`^(?:vpce-[a-z0-9-]+\.)?bedrock-(mantle|runtime)(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:api\.aws|(?:vpce\.)?amazonaws\.com)$`)
)

// CredentialHost returns the host of an HTTPS URL in lower case, with its port unless that is 443. It returns "" for
// a URL to which no credential may go.
func CredentialHost(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || !plainHost.MatchString(u.Host) {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
}

// ListsHost reports whether a value of v1alpha1.ModelHostsAnnotation lists the host of a URL.
func ListsHost(hosts, address string) bool {
	host := CredentialHost(address)
	return host != "" && slices.ContainsFunc(strings.Split(hosts, ","), func(listed string) bool {
		return CredentialHost("https://"+strings.TrimSpace(listed)) == host
	})
}

// BedrockScope returns the service and the region for which requests to one of Bedrock's hosts are signed.
func BedrockScope(host string) (service, region string, ok bool) {
	parts := bedrockHost.FindStringSubmatch(host)
	switch {
	case parts == nil:
		return "", "", false
	case parts[1] == "mantle":
		return "bedrock-mantle", parts[2], true
	default:
		return "bedrock", parts[2], true
	}
}

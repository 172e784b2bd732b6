package sandbox

import (
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
)

// The files that hold the authorities to trust, as most programs read them and as Java does.
const pemFile, keyStoreFile = "authorities.pem", "authorities.jks"

// ownDirs are a process's own directories, under the names that it sees.
type ownDirs struct{ home, tmp, trust string }

// reserved are the variables, in upper case, that a Command cannot set.
var reserved = map[string]bool{"HOME": true, "TMPDIR": true, "HTTP_PROXY": true, "HTTPS_PROXY": true, "ALL_PROXY": true, "NO_PROXY": true}

// trustVariables name the bundle to OpenSSL, Go, curl, git, Python, pip, Node.js, npm and Cargo.
var trustVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
	"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO",
}

// imageAuthorities returns the first bundle found where distributions keep theirs.
var imageAuthorities = sync.OnceValue(func() string {
	for _, name := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if bundle, err := os.ReadFile(name); err == nil {
			return string(bundle) + "\n"
		}
	}
	return ""
})

// trustFiles returns the authorities that the process is to trust, by file name, or nothing if the image's will do.
func (c Command) trustFiles() map[string]string {
	if c.Proxy == nil || c.CABundle == "" {
		return nil
	}
	bundle := imageAuthorities() + c.CABundle
	return map[string]string{pemFile: bundle, keyStoreFile: keyStore(bundle)}
}

// variables returns what c adds to the base environment.
func (c Command) variables(dirs ownDirs) (map[string]string, error) {
	env := map[string]string{}
	for name, value := range c.Env {
		if !ValidVariable(name, value) {
			return nil, fmt.Errorf("the variable %q cannot be set; give it a name without = and a value without NUL", name)
		}
		if !reserved[strings.ToUpper(name)] {
			env[name] = value
		}
	}
	// Of two values for a property, the later one holds.
	env[javaVariable] = strings.TrimSpace(env[javaVariable] + " " + c.javaOptions(dirs))
	if c.Proxy == nil {
		return env, nil
	}
	url := "http://" + proxyAddress.String()
	for name, value := range map[string]string{"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	env["NODE_USE_ENV_PROXY"] = "1"
	if c.CABundle != "" {
		for _, name := range trustVariables {
			env[name] = path.Join(dirs.trust, pemFile)
		}
	}
	return env, nil
}

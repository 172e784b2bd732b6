package backend

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/image"
)

// The files with the certificate authorities to trust: PEM for most programs, and a key store for Java.
const pemFile, keyStoreFile = "authorities.pem", "authorities.jks"

// Dirs are a process's home, its temporary directory and the directory of its TrustFiles, as the process sees them.
type Dirs struct{ Home, Tmp, Trust string }

// reserved are the variables, in upper case, that Process.Env cannot set.
var reserved = map[string]bool{"HOME": true, "TMPDIR": true, "HTTP_PROXY": true, "HTTPS_PROXY": true, "ALL_PROXY": true, "NO_PROXY": true}

// trustVariables tell OpenSSL, Go, curl, git, Python, pip, Node.js, npm and Cargo where the CA bundle is.
var trustVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
	"NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO",
}

// ImageCAFiles are the usual places of an image's CA bundle. Only tests change the list.
var ImageCAFiles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// imageCABundle returns the image's own CA bundle, from the first of the usual places that has one.
var imageCABundle = sync.OnceValue(func() string {
	for _, name := range ImageCAFiles {
		if bundle, err := os.ReadFile(name); err == nil {
			return string(bundle) + "\n"
		}
	}
	return ""
})

// TrustFiles returns the content of the CA files for the process, by file name. It is nil if the image's own are
// enough.
func (p Process) TrustFiles() map[string]string {
	if p.Proxy == nil || p.CABundle == "" {
		return nil
	}
	bundle := imageCABundle() + p.CABundle
	return map[string]string{pemFile: bundle, keyStoreFile: keyStore(bundle)}
}

// Variables returns the variables that the process gets on top of BaseEnvironment.
func (p Process) Variables(dirs Dirs) (map[string]string, error) {
	env := map[string]string{}
	for name, value := range p.Env {
		if !ValidVariable(name, value) {
			return nil, fmt.Errorf("the variable %q cannot be set; give it a name without = and a value without NUL", name)
		}
		if !reserved[strings.ToUpper(name)] {
			env[name] = value
		}
	}
	// Java uses the last value of a property, so ours come last.
	env[JavaOptionsVariable] = strings.TrimSpace(env[JavaOptionsVariable] + " " + p.javaOptions(dirs))
	if p.Proxy == nil {
		return env, nil
	}
	url := "http://" + podlayout.ProxyAddress.String()
	for name, value := range map[string]string{"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	env["NODE_USE_ENV_PROXY"] = "1"
	if p.CABundle != "" {
		for _, name := range trustVariables {
			env[name] = path.Join(dirs.Trust, pemFile)
		}
	}
	return env, nil
}

// BaseEnvironment returns the variables that every process starts from.
func BaseEnvironment() map[string]string {
	env := map[string]string{
		"PATH":   image.Path(),
		"LANG":   cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
		"HOME":   image.Home,
		"USER":   "agent",
		"TMPDIR": "/tmp",
		// Python's output survives a timeout, and no __pycache__ ends up among the run's outputs.
		"PYTHONUNBUFFERED":        "1",
		"PYTHONDONTWRITEBYTECODE": "1",
		// The image is read-only, so pip can break nothing there and installs into the home.
		"PIP_BREAK_SYSTEM_PACKAGES": "1",
		// pip and npm cannot be updated in a read-only image.
		"PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"NPM_CONFIG_UPDATE_NOTIFIER":    "false",
	}
	if zone := os.Getenv("TZ"); zone != "" {
		env["TZ"] = zone
	}
	return env
}

// ValidVariable reports whether a process can be given a variable. A NUL would end the value, and the rest would be
// read as bubblewrap's options.
func ValidVariable(name, value string) bool {
	return name != "" && !strings.ContainsAny(name, "=\x00") && !strings.ContainsRune(value, 0)
}

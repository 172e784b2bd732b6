package typo

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/harness"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

var (
	providerName = rewrite(`does not start with a provider in lower case and ":"`, func(glob string) string {
		if end := strings.IndexAny(glob+":", ":/"); slices.Contains(provider.Names(), strings.ToLower(glob[:end])) {
			if end == len(glob) {
				return strings.ToLower(glob) + ":*"
			}
			return strings.ToLower(glob[:end]) + ":" + glob[end+1:]
		}
		return glob
	})
	noProvider = rewrite("names no provider, but a model's name is provider:model", func(glob string) string {
		start := glob[:strings.IndexAny(glob+"*", "*?")]
		fits := func(name string) bool {
			return strings.HasPrefix(start, name+":") || strings.HasPrefix(name+":", start)
		}
		if slices.ContainsFunc(provider.Names(), fits) || strings.Contains(glob, ":") {
			return glob
		}
		return "*:" + glob
	})
	userInURL   = replace("holds a user's name, which no address that is checked has", `^(\w+://)[^/@]*@`, "$1")
	imageScheme = replace("starts with a scheme, which an image's name lacks", `^\w+://`, "")
	headerValue = replace("holds a colon, but only the header's name belongs here", `:.*`, "")
)

func findInRuns(entry string, more ...mistake) Finding {
	if strings.HasPrefix(entry, "!") {
		return negated("list only what is allowed")
	}
	return find(entry, append(withCommon(brackets, folded, alternatives, several, regexpWildcards, dash), more...)...)
}

// Model checks an entry of runs.models.
func Model(entry string) Finding { return findInRuns(entry, providerName, noProvider) }

// URL checks an entry of one of the lists of addresses in runs.
func URL(entry string) Finding { return findInRuns(entry, severalHosts, userInURL) }

// Harness checks an entry of runs.harnesses.
func Harness(entry string) Finding {
	matches := func(name string) bool {
		matched, _ := path.Match(entry, name) // A malformed glob matches nothing.
		return matched
	}
	if found := findInRuns(entry); found.Cause != "" || slices.ContainsFunc(harness.Names(), matches) {
		return found
	}
	return Finding{Cause: "names no harness", Fix: "write one of " + quote(harness.Names()...)}
}

// Image checks an entry of runs.images or runs.harnessImages.
func Image(entry string) Finding { return findInRuns(entry, severalHosts, imageScheme) }

// Header checks an entry of runs.headers.
func Header(entry string) Finding { return findInRuns(entry, headerValue, severalHosts) }

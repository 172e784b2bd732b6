package model

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const (
	redactedKey = "[key]"
	// minFragmentLength is the shortest part of a key that is redacted. A shorter match may be chance.
	minFragmentLength = 8
	// minSecretLength separates real keys from placeholders, such as "ollama", that people give to a server that needs no
	// key.
	minSecretLength = 16
)

// masked matches a key with its middle hidden, such as sk-ab****wxyz, and captures both ends.
var masked = regexp.MustCompile(`([\w/+-]*)(?:\*{2,}|\.{3,}|…)([\w/+-]*=*)`)

// redact removes the key, which some servers repeat: whole, in part, masked or escaped.
func redact(text, key string) string {
	if key == "" {
		return text
	}
	text = masked.ReplaceAllStringFunc(text, func(match string) string {
		ends := masked.FindStringSubmatch(match)
		if ends[1]+ends[2] != "" && strings.HasPrefix(key, ends[1]) && strings.HasSuffix(key, ends[2]) {
			return redactedKey
		}
		return match
	})
	size := min(len(key), minFragmentLength)
	fragments := fragmentsOf(key, size)
	var clean strings.Builder
	hiddenUntil := 0
	for i := range len(text) {
		if i+size <= len(text) && fragments[text[i:i+size]] {
			if i >= hiddenUntil {
				clean.WriteString(redactedKey)
			}
			hiddenUntil = i + size
		}
		if i >= hiddenUntil {
			clean.WriteByte(text[i])
		}
	}
	return clean.String()
}

// fragmentsOf returns every substring of size bytes, for each encoding in which a server may repeat the key.
func fragmentsOf(key string, size int) map[string]bool {
	quoted := strconv.Quote(key)
	fragments := map[string]bool{}
	for _, spelling := range []string{key, url.QueryEscape(key), url.PathEscape(key), quoted[1 : len(quoted)-1], strings.ReplaceAll(key, "/", `\/`)} {
		for i := 0; i+size <= len(spelling); i++ {
			fragments[spelling[i:i+size]] = true
		}
	}
	return fragments
}

package model

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const (
	keyMark = "[key]"
	// shortestPiece is how much of a key is taken for a piece of it, and not for chance.
	shortestPiece = 8
	// shortestSecret tells a key from the word, such as "ollama", that people give a server that needs none.
	shortestSecret = 16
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
			return keyMark
		}
		return match
	})
	size := min(len(key), shortestPiece)
	pieces := piecesOf(key, size)
	var clean strings.Builder
	hiddenUntil := 0
	for i := range len(text) {
		if i+size <= len(text) && pieces[text[i:i+size]] {
			if i >= hiddenUntil {
				clean.WriteString(keyMark)
			}
			hiddenUntil = i + size
		}
		if i >= hiddenUntil {
			clean.WriteByte(text[i])
		}
	}
	return clean.String()
}

// piecesOf returns every run of size bytes, in each spelling that a key may come back in.
func piecesOf(key string, size int) map[string]bool {
	quoted := strconv.Quote(key)
	pieces := map[string]bool{}
	for _, spelling := range []string{key, url.QueryEscape(key), url.PathEscape(key), quoted[1 : len(quoted)-1], strings.ReplaceAll(key, "/", `\/`)} {
		for i := 0; i+size <= len(spelling); i++ {
			pieces[spelling[i:i+size]] = true
		}
	}
	return pieces
}

// Package typo recognizes the typing mistakes that keep an entry of a policy from ever matching, such as curly
// quotes or another agent's syntax, and suggests the entries that were meant.
//
// Each kind of entry has an exported function and an ordered list of mistakes. A mistake is a cause and a
// correction. The first mistake that changes the entry gives the cause, and all corrections together give the
// suggestion.
package typo

import (
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxEntry and maxMeant limit the work on one entry. No entry with a mere typo is this large.
	maxEntry = 1024
	maxMeant = 64
	// rounds is how often the list of mistakes is applied, because one mistake can hide another.
	rounds = 3
)

// A mistake is one way to mistype an entry.
type mistake struct {
	cause string
	// correct returns the entries that were meant, or the entry itself if it does not have this mistake.
	correct func(entry string) []string
}

// rewrite returns a mistake whose correction is a single entry.
func rewrite(cause string, correct func(string) string) mistake {
	return mistake{cause, func(entry string) []string { return []string{correct(entry)} }}
}

// Finding describes what is wrong with an entry. The zero Finding means that nothing is.
type Finding struct {
	Cause string
	// Fix says what to write instead.
	Fix string
	// Uncertain is set if the entry may be correct as written. The finding is then only a warning.
	Uncertain bool
}

func (f Finding) String() string { return f.Cause + "; " + f.Fix }

// correct corrects all mistakes in an entry. It returns the cause of the first mistake, and the corrected entries.
func correct(entry string, mistakes ...mistake) (cause string, meant []string) {
	meant = []string{entry}
	if len(entry) > maxEntry {
		return "", meant
	}
	for range rounds {
		before := meant
		for _, s := range mistakes {
			var corrected []string
			for _, part := range meant {
				corrected = append(corrected, s.correct(part)...)
			}
			if cause == "" && !slices.Equal(corrected, meant) {
				cause = s.cause
			}
			meant = corrected
			if len(meant) > maxMeant || len(strings.Join(meant, "")) > maxEntry {
				return cause, meant[:1]
			}
		}
		if slices.Equal(before, meant) {
			break
		}
	}
	return cause, slices.DeleteFunc(meant, func(part string) bool { return part == "" })
}

func find(entry string, mistakes ...mistake) Finding { return finding(correct(entry, mistakes...)) }

func finding(cause string, meant []string) Finding {
	switch {
	case cause == "":
		return Finding{}
	case len(meant) == 0:
		return Finding{Cause: cause, Fix: "remove it"}
	}
	return Finding{Cause: cause, Fix: "write " + quote(meant...)}
}

// quote writes entries as they stand in a YAML list.
func quote(entries ...string) string {
	quoted := make([]string, len(entries))
	for i, entry := range entries {
		quoted[i] = strconv.Quote(text.Cut(entry, 200))
	}
	return strings.Join(quoted, ", ")
}

// negated returns the finding for an entry that starts with "!" in a list that does not support exceptions.
func negated(fix string) Finding {
	return Finding{Cause: `starts with "!", which makes an exception only in sandbox.hidden`, Fix: fix}
}

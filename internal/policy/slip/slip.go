// Package slip recognizes the typing slips that leave an entry of a policy unable to match, such as
// curly quotes or another agent's syntax, and works out the entries that were meant.
package slip

import (
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxEntry and maxMeant bound the work on one entry. No typing slip is as large.
	maxEntry = 1024
	maxMeant = 64
	// rounds is how often each slip is looked for, as one can hide another.
	rounds = 3
)

// A slip is one way to spoil an entry.
type slip struct {
	cause string
	// mend returns what was meant, which is the entry itself if it does not have this slip.
	mend func(entry string) []string
}

// rewrite returns a slip that turns one entry into one other.
func rewrite(cause string, mend func(string) string) slip {
	return slip{cause, func(entry string) []string { return []string{mend(entry)} }}
}

// Finding is what is wrong with an entry. The zero Finding is for an entry that is sound.
type Finding struct {
	Cause string
	// Fix says what to write instead.
	Fix string
	// Doubtful marks an entry that may be meant as it stands.
	Doubtful bool
}

func (f Finding) String() string { return f.Cause + "; " + f.Fix }

// mend returns the first slip's cause, and the entries that are left when all slips are mended.
func mend(entry string, slips ...slip) (cause string, meant []string) {
	meant = []string{entry}
	if len(entry) > maxEntry {
		return "", meant
	}
	for range rounds {
		before := meant
		for _, s := range slips {
			var mended []string
			for _, part := range meant {
				mended = append(mended, s.mend(part)...)
			}
			if cause == "" && !slices.Equal(mended, meant) {
				cause = s.cause
			}
			if meant = mended; len(meant) > maxMeant || len(strings.Join(meant, "")) > maxEntry {
				return cause, meant[:1]
			}
		}
		if slices.Equal(before, meant) {
			break
		}
	}
	return cause, slices.DeleteFunc(meant, func(part string) bool { return part == "" })
}

func find(entry string, slips ...slip) Finding { return finding(mend(entry, slips...)) }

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

// negated is the finding on an entry that starts with "!", in a list that has no exceptions.
func negated(fix string) Finding {
	return Finding{Cause: `starts with "!", which makes an exception only in sandbox.hidden`, Fix: fix}
}

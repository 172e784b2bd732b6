// Package provenance writes the title, the description and the commit message of a run's pull request. It adds the
// facts of the run, and keeps the model's text from acting on the forge.
package provenance

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	// maxTitle leaves room for a draft's prefix in the 255 characters of GitLab and Gitea.
	maxTitle = 240
	// maxDescription is under GitHub's 65,536 characters, and the 65,535 bytes of a Gitea on MySQL.
	maxDescription = 65000
	// maxProse bounds the model's part of a description or a commit message.
	maxProse = 30000

	defaultTitle = "Changes by Gatehouse"
	rule         = "\n\n---\n\n"
)

// PlainTitle returns the model's title as one line, for an approver. Only Title's result is safe to publish.
func PlainTitle(title string) string {
	return fit(cmp.Or(oneLine(title), defaultTitle), maxTitle, func(s string) string { return s })
}

// Title returns the model's title as one harmless line. Its own result passes unchanged.
func Title(title string) string {
	return fit(cmp.Or(oneLine(title), defaultTitle), maxTitle, func(s string) string {
		return defuse(s, rawTriggers, markupTriggers, titleTriggers)
	})
}

// structuralLine matches a line that looks like a trailer, or after which git would read no more of a message.
var structuralLine = regexp.MustCompile(`(?im)^[ \t]*(` + trailerKeys + `[ \t]*:|---|diff -|index: |.*>8)`)

// CommitMessage returns the model's title and description, and then the facts as trailers.
func CommitMessage(title, description string, f Facts) string {
	var b strings.Builder
	b.WriteString(Title(title) + "\n\n")
	body := fit(clean(description), maxProse, func(s string) string {
		return defuse(structuralLine.ReplaceAllString(s, "> $0"), rawTriggers, embedTriggers)
	})
	if body != "" {
		b.WriteString(body + "\n\n")
	}
	for _, fact := range f.list() {
		b.WriteString(fact.trailer + ": " + fact.value + "\n")
	}
	return b.String()
}

// Description returns the model's description as a quotation, and then the facts. The model cannot write outside the quotation.
func Description(description string, f Facts) string {
	return section(description, f, maxProse)
}

// FollowUp adds a later run's section to a description, which people may have edited. It returns the description
// unchanged if that already has the section, or has no room for it; the commit has the same text and facts.
func FollowUp(existingDescription, description string, f Facts) string {
	existing := strings.TrimRight(existingDescription, " \t\r\n")
	if existing == "" {
		return Description(description, f)
	}
	const heading = rule + "### Follow-up\n\n"
	room := maxDescription - len(existing) - len(heading) - len(section("", f, 0)) - len("\n\n")
	if room < 0 || strings.Contains(existing, "\n- UID: `"+name(f.UID)+"`") {
		return existingDescription
	}
	return existing + heading + section(description, f, min(room, maxProse))
}

func section(description string, f Facts, limit int) string {
	var b strings.Builder
	if quoted := fit(clean(description), limit, quote); quoted != "" {
		b.WriteString(quoted + "\n\n")
	}
	b.WriteString("### Provenance\n\nAn agent made this change in Gatehouse. Quoted text was proposed by its model.\n")
	for _, fact := range f.list() {
		b.WriteString("\n- " + fact.label + ": `" + fact.value + "`")
	}
	return b.String()
}

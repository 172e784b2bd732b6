package provenance

import (
	"regexp"
	"slices"
)

// joiner is the word joiner. It has no width, and no forge takes it for a space or for part of a name.
const joiner = "\u2060"

// A trigger matches text that a forge or a bot acts on. It stops matching once a joiner is between its two groups.
type trigger struct {
	*regexp.Regexp
	// unless matches the harmless among the matches.
	unless *regexp.Regexp
}

func on(pattern string) trigger { return trigger{Regexp: regexp.MustCompile(pattern)} }

func (t trigger) except(pattern string) trigger {
	t.unless = regexp.MustCompile(pattern)
	return t
}

const trailerKeys = `(?:[\w-]+-by|gatehouse-[\w-]+|skip-checks|change-id|depends-on|on-behalf-of|release-as|breaking[ -]change)`

// rawTriggers act even inside code, as bots and the readers of commit messages parse no Markdown. They are narrow,
// since a joiner in code is copied with it.
var rawTriggers = []trigger{
	// Mentions, but not the version in lodash@4.17 or checkout@v4.
	on(`(@)([\pL_"]\d?)`).except(`^@v\d`),
	on(`((?:^|[^[:alnum:]])@)([\pL\d.-])`),
	// References to issues and pull requests.
	on(`([#!])(\d)`),
	on(`(?i)(g[hl]-)(\d)`),
	on(`(\b[A-Z][A-Z\d_]+-)(\d)`).except(`^(AES|CVE|CWE|GHSA|GO|ISO|PEP|RFC|SHA|UTF)-`),
	on(`(?i)(/(?:issues?|incident|pulls?|merge_requests|work_items|discussions|epics)/)([\d%+])`),
	on(`(?i)(\[(?:issue|work_item|epic):)([\w/])`),
	// Slash commands, but not paths.
	on(`(?m)(^[\pZ\t>]*/)([[:alpha:]][\w-]*(?:[^\w/-]|$))`),
	// Ways to skip CI.
	on(`(?i)(\[)([^\[\]` + joiner + `]{0,40}(?:skip|no[\W_]*ci\b))`),
	on(`(?i)(sk)(ip[\s_-]*(?:ci\b|checks))`),
	on(`(?i)(\bci[\s_-]*sk)(ip)`),
	on(`(?i)(no_)(ci(?:\b|_))`),
	on(`(?i)(` + trailerKeys + `)([ \t]*:)`),
}

// embedTriggers are for text that is not meant to be rendered, in case someone pastes it where it is.
var embedTriggers = []trigger{
	on(`(?i)(<)(!--|(?:a|details|iframe|img|picture|script|svg|video)\b)`),
	on(`(!)(\[[^\]]*\][(\[])`),
}

// markupTriggers act in Markdown, outside code: links, images, HTML, entities, emoji that are images, and GitLab's references.
var markupTriggers = []trigger{
	on(`([@<~%])([^\s` + joiner + `])`),
	on(`([&$])([\w#"])`),
	on(`([#!])([*_]+\d)`),
	on(`(^|[^` + joiner + `])(\[)`),
	on(`(\])(\()`),
	on(`(:)(//|:|[\w+-]+:)`),
	on(`(?i)(www)(\.)`),
}

// titleTriggers make a draft of a pull request, or end a commit message at its first line.
var titleTriggers = []trigger{
	on(`(?i)(\bw)(ip\b)`),
	on(`(?i)(^\W*d)(raft\b)`),
	on(`(?i)(^(?:fixup|squash|amend))(!)`),
	on(`(^-)(--)`),
}

// defuse puts a joiner into each match of the triggers.
func defuse(s string, triggers ...[]trigger) string {
	for _, t := range slices.Concat(triggers...) {
		// Matches can overlap, so one pass may not find them all.
		for before := ""; s != before; {
			before, s = s, t.split(s)
		}
	}
	return s
}

func (t trigger) split(s string) string {
	var out []byte
	done := 0
	for _, match := range t.FindAllStringSubmatchIndex(s, -1) {
		if t.unless == nil || !t.unless.MatchString(s[match[0]:match[1]]) {
			out = append(append(out, s[done:match[3]]...), joiner...)
			done = match[3]
		}
	}
	return string(out) + s[done:]
}

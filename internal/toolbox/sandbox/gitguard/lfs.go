package gitguard

import "regexp"

// Git LFS installs its hooks whenever its filter runs, as in git add. Those hooks and its settings start only the
// image's own git-lfs, so they need no approval.

var lfsHook = regexp.MustCompile(`^#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| ` +
	`\{ (echo|printf) >&2( "([\w .,'/()%-]|\\n)*")+; exit 2; \}\n` +
	`git lfs (pre-push|post-checkout|post-commit|post-merge) "\$@"\n?$`)

var lfsSettings = map[setting]bool{
	{"filter.lfs.clean", "git-lfs clean -- %f"}:      true,
	{"filter.lfs.smudge", "git-lfs smudge -- %f"}:    true,
	{"filter.lfs.process", "git-lfs filter-process"}: true,
	{"filter.lfs.required", "true"}:                  true,
}

func hookContent(content string) string {
	if lfsHook.MatchString(content) {
		return ""
	}
	return wholeContent(content)
}

package forge

import "regexp"

// draftMark is how a forge marks a draft in its title.
type draftMark struct {
	prefix string
	// pattern matches every spelling that the forge accepts.
	pattern *regexp.Regexp
}

var (
	gitlabDraft = draftMark{"Draft: ", regexp.MustCompile(`(?i)^(\s*(draft:|\[draft\]|\(draft\)))+\s*`)}
	giteaDraft  = draftMark{"WIP: ", regexp.MustCompile(`(?i)^(\s*(wip:|\[wip\]))+\s*`)}
)

func (m draftMark) strip(title string) string { return m.pattern.ReplaceAllString(title, "") }

// title returns a title that is marked if, and only if, the pull request is a draft.
func (m draftMark) title(title string, draft bool) string {
	if draft {
		return m.prefix + m.strip(title)
	}
	return m.strip(title)
}

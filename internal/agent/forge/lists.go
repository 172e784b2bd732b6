package forge

import (
	"slices"
	"strings"
)

const (
	pageSize = 50
	// maxPages ends a list that a server never ends.
	maxPages = 200
)

// eachPage calls read with the pages 1, 2 and so on, while it reports that there are more.
func (t *transport) eachPage(read func(page int) (more bool, err error)) error {
	for page := 1; page <= maxPages; page++ {
		if more, err := read(page); err != nil || !more {
			return err
		}
	}
	return errorf(Refused, "%s lists more than %d pages of pull requests or labels; close or delete some", t.repo, maxPages)
}

// label is a label that a repository has. Only Gitea needs the id.
type label struct {
	id   int64
	name string
}

// matchLabels finds the wanted labels among a repository's. One that is spelt the same wins over one in another case.
// GitHub and GitLab would create a label that they lack, so a typo would spread to every repository of a batch.
func matchLabels(wanted []string, existing []label) (ids []int64, names, missing []string) {
	for _, name := range wanted {
		i := slices.IndexFunc(existing, func(l label) bool { return l.name == name })
		if i < 0 {
			i = slices.IndexFunc(existing, func(l label) bool { return strings.EqualFold(l.name, name) })
		}
		switch {
		case i < 0:
			missing = append(missing, name)
		case !slices.Contains(names, existing[i].name):
			ids, names = append(ids, existing[i].id), append(names, existing[i].name)
		}
	}
	return ids, names, missing
}

package workspace

import (
	"slices"
	"strings"
)

// InGitDir reports whether a clean path is a .git, or lies in one.
func InGitDir(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return strings.EqualFold(name, ".git") })
}

var (
	inertSections = strings.Fields("user author committer color advice column status log grep i18n branch pull fetch push " +
		"rebase commit tag rerere index pack feature apply blame sparse")
	// inertKeys are written without their subsection: remote.url stands for remote.origin.url.
	inertKeys = strings.Fields("core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase " +
		"core.precomposeunicode core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.abbrev core.whitespace " +
		"core.sparsecheckout core.sparsecheckoutcone core.excludesfile extensions.objectformat extensions.refstorage " +
		"extensions.worktreeconfig extensions.relativeworktrees remote.url remote.pushurl remote.fetch remote.tagopt remote.prune " +
		"remote.promisor remote.partialclonefilter submodule.url submodule.active submodule.branch init.defaultbranch " +
		"safe.directory gc.auto maintenance.auto merge.ff merge.conflictstyle diff.renames diff.noprefix diff.algorithm " +
		"diff.context lfs.repositoryformatversion lfs.access lfs.locksverify")
)

// InertGitSetting reports whether a key of git's configuration is known to be harmless: its value can make git neither run a
// program nor load more configuration.
func InertGitSetting(key string) bool {
	if strings.EqualFold(key, "log.showSignature") { // git log then runs gpg, and prints its text in any format
		return false
	}
	parts := strings.Split(strings.ToLower(key), ".")
	return len(parts) > 1 && (slices.Contains(inertSections, parts[0]) || slices.Contains(inertKeys, parts[0]+"."+parts[len(parts)-1]))
}

package gitpush

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

const maxRefspecs, maxCommits = 5, 10

// credentials matches the parts of a remote's address that can hold a secret: a URL's user, and its query.
var credentials = regexp.MustCompile(`(://)[^/]*@|[?#].*`)

func withoutCredentials(address string) string {
	return text.Line(credentials.ReplaceAllString(address, "$1"), maxLine)
}

// describe asks the repository about a push.
func (p push) describe(run git) []string {
	if _, ok := run("rev-parse", "--git-dir"); !ok {
		return []string{"The remote and the commits of a push cannot be known: git cannot read a repository there."}
	}
	head, _ := run("symbolic-ref", "--quiet", "HEAD")
	branch := strings.TrimPrefix(head, "refs/heads/")
	remote := p.remote
	if remote == "" {
		remote = defaultRemote(run, branch)
	}
	lines := []string{describeRemote(run, remote)}
	if why := p.whyNotListed(run); why != "" {
		return append(lines, "Its commits cannot be listed: "+why+".")
	}
	refspecs := p.refspecs
	if len(refspecs) == 0 {
		refspecs = []string{"HEAD"}
	}
	for _, refspec := range refspecs {
		source, target, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
		if target == "" && (source == "HEAD" || source == "@") {
			target = branch
		}
		lines = append(lines, describeCommits(run, remote, source, cmp.Or(target, source))...)
	}
	return lines
}

func defaultRemote(run git, branch string) string {
	for _, key := range []string{"branch." + branch + ".pushRemote", "remote.pushDefault", "branch." + branch + ".remote"} {
		if remote, _ := run("config", "--get", key); remote != "" {
			return remote
		}
	}
	return "origin"
}

func describeRemote(run git, remote string) string {
	addresses, configured := run("remote", "get-url", "--push", "--all", "--", remote)
	if configured {
		return fmt.Sprintf("Pushes to %s (%s)", text.List(strings.Split(addresses, "\n"), maxRefspecs, withoutCredentials), withoutCredentials(remote))
	}
	// This prints the address for a fetch, and contacts nobody.
	address, ok := run("ls-remote", "--get-url", "--", remote)
	if _, rewritten := run("config", "--get-regexp", `\.(pushinsteadof|pushurl)$`); rewritten || !ok {
		return "The remote of a push cannot be known: git's settings may rewrite its address."
	}
	return "Pushes to " + withoutCredentials(address)
}

// whyNotListed says what chooses the refs, if the refspecs alone do not.
func (p push) whyNotListed(run git) string {
	isPattern := func(refspec string) bool {
		return strings.ContainsAny(refspec, "*") || strings.HasPrefix(refspec, "^") || slices.Contains([]string{":", "+:", "tag"}, refspec)
	}
	switch {
	case p.selector != "":
		return "the option " + p.selector + " chooses the refs"
	case len(p.refspecs) > maxRefspecs || slices.ContainsFunc(p.refspecs, isPattern):
		return "it names many refs, or a pattern"
	}
	settings, _ := run("config", "--get-regexp", `^(push\.(default|followtags|recursesubmodules)|remote\..*\.(push|mirror))$`)
	for line := range strings.Lines(settings) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.Contains([]string{"simple", "current", "false", "no", "check"}, value) || strings.HasSuffix(key, ".push") {
			return "git's setting " + withoutCredentials(key) + " chooses the refs"
		}
	}
	return ""
}

// describeCommits lists what pushing source adds to the remote's ref target, going by the remote-tracking refs.
func describeCommits(run git, remote, source, target string) []string {
	name := text.Line(strings.TrimPrefix(target, "refs/heads/"), maxLine)
	if source == "" {
		return []string{"Deletes " + name + " there."}
	}
	resolve := func(revision string) (string, bool) {
		return run("rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	}
	tip, found := resolve(source)
	if !found {
		return []string{"The commits for " + name + " cannot be listed: its source does not exist yet."}
	}
	theirs, tracked := resolve("refs/remotes/" + remote + "/" + strings.TrimPrefix(target, "refs/heads/"))
	if !tracked {
		theirs = "--remotes=" + remote
	}
	counted, _ := run("rev-list", "--count", tip, "--not", theirs, "--")
	listed, ok := run("rev-list", "--max-count="+strconv.Itoa(maxCommits), "--format=%h %<(100,trunc)%s", tip, "--not", theirs, "--")
	count, err := strconv.Atoi(counted)
	if err != nil || !ok {
		return []string{"The commits for " + name + " cannot be listed: git cannot read the history."}
	}
	lines := []string{fmt.Sprintf("Sets %s to %.7s. New commits, going by the workspace's record of the remote: %d", name, tip, count)}
	for line := range strings.Lines(listed) {
		if !strings.HasPrefix(line, "commit ") { // rev-list prints such a line before each commit.
			lines = append(lines, "  "+text.Line(line, maxLine))
		}
	}
	if count == 0 {
		subject, _ := run("rev-list", "--max-count=1", "--no-commit-header", "--format=%<(100,trunc)%s", tip, "--")
		lines = append(lines, "The agent can change that record, so the push may still send commits, up to: "+text.Line(subject, maxLine))
	}
	if count > maxCommits {
		lines = append(lines, fmt.Sprintf("  and %d more", count-maxCommits))
	}
	if tracked {
		if lost, _ := run("rev-list", "--count", theirs, "--not", tip, "--"); lost != "0" && lost != "" {
			lines = append(lines, fmt.Sprintf("Commits of the remote's %s that a forced push would drop: %s", name, lost))
		}
	}
	return lines
}

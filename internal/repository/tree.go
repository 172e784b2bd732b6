package repository

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

//go:embed publish.sh
var publishScript string

const (
	publishAnswer = podlayout.GitBase + "/publish-answer"
	// maxDiff bounds the diff. People are shown far less, but the protected files come first, wherever they are in it.
	maxDiff = 16 << 20

	committerName  = "Gatehouse"
	committerEmail = "gatehouse@noreply.invalid"

	noMode   = "000000"
	linkMode = "120000"
)

// storingFilter matches the filters that store something else in place of a file's content: Git LFS, and those that encrypt.
var storingFilter = regexp.MustCompile(`lfs|crypt|sops`)

// Difference is what a tree changes in a commit.
type Difference struct {
	Changes []policy.TreeChange
	Diff    string
	// Filtered are the new and changed files that .gitattributes gives to Git LFS or to encryption. The tree has their raw content.
	Filtered []FilteredFile
}

// FilteredFile is a path and its filter attribute.
type FilteredFile struct{ Path, Filter string }

// Tree stores the cloned commit's tree with the latest Patch applied, and returns its ID. That patch must not be empty.
func (r Repository) Tree(ctx context.Context) (string, error) { return r.objectID(ctx, nil, "tree") }

// ClonedTree returns the tree of the cloned commit.
func (r Repository) ClonedTree(ctx context.Context) (string, error) {
	return r.objectID(ctx, nil, "cloned")
}

// Commit stores a commit. The same arguments always give the same commit.
func (r Repository) Commit(ctx context.Context, parent, tree, message string, unixTime int64) (string, error) {
	return r.objectID(ctx, []byte(message), "commit", parent, tree, committerName, committerEmail, strconv.FormatInt(unixTime, 10))
}

// Move makes the change from the cloned commit to tree on another commit. It returns the new tree, or "" for a conflict.
func (r Repository) Move(ctx context.Context, tree, onto string) (string, error) {
	fields, err := r.publishList(ctx, "move", tree, onto)
	return strings.Join(fields, ""), err
}

// Conflicts reports whether a merge of two commits would have conflicts.
func (r Repository) Conflicts(ctx context.Context, commit, other string) (bool, error) {
	printed, err := r.run(ctx, publishScript, toolboxrpc.Call{}, patchTimeout, "conflicts", commit, other)
	return strings.HasSuffix(printed, "yes"), err
}

// Difference compares a tree with a commit.
func (r Repository) Difference(ctx context.Context, parent, tree string) (Difference, error) {
	fields, err := r.publishList(ctx, "changes", parent, tree)
	if err != nil {
		return Difference{}, err
	}
	d := parseDifference(fields)
	diff, err := r.publishList(ctx, "show", parent, tree, strconv.Itoa(maxDiff+1))
	if d.Diff = strings.Join(diff, " "); len(d.Diff) > maxDiff {
		d.Diff = d.Diff[:maxDiff] + "\n[The rest of the diff is too long to show.]\n"
	}
	d.Diff = strings.ToValidUTF8(d.Diff, "\uFFFD")
	return d, err
}

// parseDifference reads pairs of a description and a path.
func parseDifference(fields []string) (d Difference) {
	targets, linksTo, modes := map[string]string{}, map[string][]string{}, map[string]string{}
	for ; len(fields) >= 2; fields = fields[2:] {
		name := fields[1]
		switch kind, value, _ := strings.Cut(fields[0], " "); kind {
		case "link":
			targets[name] = value
			if resolved := path.Join(path.Dir(name), value); !path.IsAbs(value) {
				linksTo[resolved] = append(linksTo[resolved], name)
			}
		case "filter":
			if modes[name] != linkMode && storingFilter.MatchString(value) {
				d.Filtered = append(d.Filtered, FilteredFile{Path: name, Filter: value})
			}
		default: // :OLDMODE MODE ...
			modes[name], _, _ = strings.Cut(value, " ")
			d.Changes = append(d.Changes, policy.TreeChange{
				Path: name, OldMode: strings.TrimPrefix(kind[1:], noMode), Mode: strings.TrimPrefix(modes[name], noMode),
			})
		}
	}
	for i, change := range d.Changes {
		d.Changes[i].Target, d.Changes[i].LinkedFrom = targets[change.Path], linksThatReach(change.Path, linksTo)
	}
	return d
}

// linksThatReach returns the links that lead to a path or to a directory above it, also by way of other links.
func linksThatReach(name string, linksTo map[string][]string) (links []string) {
	for names := []string{name}; len(names) > 0; names = names[1:] {
		for above := range workspace.PathAndParents(names[0]) {
			for _, link := range linksTo[above] {
				if !slices.Contains(links, link) {
					links, names = append(links, link), append(names, path.Join(link, relativeTo(above, names[0])))
				}
			}
		}
	}
	return links
}

func (r Repository) objectID(ctx context.Context, input []byte, function string, args ...string) (string, error) {
	id, err := r.run(ctx, publishScript, toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}}, patchTimeout, function, args...)
	if err == nil && !commitID.MatchString(id) {
		err = fmt.Errorf("git printed %.100q in place of a %s", id, function)
	}
	return id, err
}

func (r Repository) publishList(ctx context.Context, function string, args ...string) ([]string, error) {
	if _, err := r.run(ctx, publishScript, toolboxrpc.Call{}, patchTimeout, function, args...); err != nil {
		return nil, err
	}
	return r.readAnswer(ctx, publishAnswer)
}

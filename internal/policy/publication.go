package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// The modes of git's tree entries.
const (
	fileMode      = "100644"
	linkMode      = "120000"
	submoduleMode = "160000"
)

// These limits keep the arguments of a publication small, however much it changes.
const (
	maxListedPaths  = 100
	maxListedPath   = 300
	maxTitle        = 1000
	maxDescription  = 64 << 10
	maxVerifyOutput = 2000
)

// Publication is a change that a run would push as its pull request.
type Publication struct {
	// Repository is the URL of the repository. Base is the branch to merge into, and Branch the one to push.
	Repository, Base, Branch string
	// APIURL is the spec's apiURL, which is usually empty.
	APIURL string
	// Parent is the commit that the change is made on, and Tree is the git tree that results.
	Parent, Tree string
	// PullRequest is the URL of the pull request that a follow-up adds to.
	PullRequest string
	// Title and Description are the model's.
	Title, Description string
	Draft              bool
	Labels             []string
	// Verified is the command of spec.verify, which has passed, and VerifyOutput is the end of what it printed. Both are
	// empty if this tree was not verified.
	Verified, VerifyOutput string
	// Changes are the differences between the parent's tree and Tree. A rename is a deletion and an addition.
	Changes []TreeChange
	// Diff is only for people to read.
	Diff string
}

// TreeChange is one path that differs between two git trees.
type TreeChange struct {
	Path string
	// OldMode and Mode are git's, such as 100644, 120000 for a link and 160000 for a submodule. OldMode is empty for an
	// addition, and Mode for a deletion.
	OldMode, Mode string
	// Target is where a symbolic link points.
	Target string
	// LinkedFrom lists the symbolic links of the new tree through which this path is reached under another name.
	LinkedFrom []string
}

func (c TreeChange) isOrWas(mode string) bool { return c.Mode == mode || c.OldMode == mode }

// Target returns what an approval of the publication is bound to. Its texts are escaped, so that an Approval shows
// them exactly.
func (p Publication) Target() tool.PublishTarget {
	target := tool.PublishTarget{
		Repository: text.Name(p.Repository), APIURL: text.Name(p.APIURL), Base: text.Name(p.Base), Branch: text.Name(p.Branch),
		Parent: p.Parent, Tree: p.Tree, PullRequest: text.Name(p.PullRequest), Draft: p.Draft,
	}
	for _, label := range p.Labels {
		target.Labels = append(target.Labels, text.Name(label))
	}
	return target
}

// Arguments returns the publication as the arguments of a call.
func (p Publication) Arguments(protected []ProtectedChange) tool.PublishArgs {
	output := p.VerifyOutput
	if len(output) > maxVerifyOutput {
		output = "..." + output[len(output)-maxVerifyOutput:]
	}
	args := tool.PublishArgs{
		PublishTarget: p.Target(), Title: text.Cut(p.Title, maxTitle), Description: text.Cut(p.Description, maxDescription),
		Verified: text.Cut(text.Escape(p.Verified), maxVerifyOutput), VerifyOutput: text.Escape(strings.ToValidUTF8(output, "")),
		ProtectedCount: len(protected),
	}
	for i, change := range p.Changes {
		switch {
		case change.OldMode == "":
			args.Added++
		case change.Mode == "":
			args.Deleted++
		default:
			args.Changed++
		}
		if change.isOrWas(linkMode) || change.isOrWas(submoduleMode) || len(change.LinkedFrom) > 0 {
			args.Links++
		}
		if i < maxListedPaths {
			args.Paths = append(args.Paths, shownPath(change.Path))
		}
	}
	for _, change := range protected[:min(len(protected), maxListedPaths)] {
		args.Protected = append(args.Protected, change.String())
	}
	return args
}

func shownPath(path string) string { return text.Cut(text.Name(path), maxListedPath) }

// ExamplePublication reads the arguments with which a policy's test or the plugin's check tries a publication. Each
// path stands for a change to a plain file.
func ExamplePublication(args tool.Args) (p Publication, err error) {
	for _, key := range slices.Sorted(maps.Keys(args)) {
		value, isText := args[key].(string)
		switch {
		case key == "paths":
		case key == "repository" && isText:
			p.Repository = value
		case key == "apiURL" && isText:
			p.APIURL = value
		default:
			return p, fmt.Errorf("%s takes the list paths, and the URLs repository and apiURL; correct or remove %.64q", tool.Publish, key)
		}
	}
	paths, _ := args["paths"].([]any)
	if len(paths) == 0 {
		return p, fmt.Errorf(`%s needs paths, a list of the files that change, such as ["README.md"]`, tool.Publish)
	}
	for i, entry := range paths {
		path, _ := entry.(string)
		if path, err = workspace.Clean(path); err != nil {
			return p, fmt.Errorf("paths[%d] %w", i, err)
		}
		p.Changes = append(p.Changes, TreeChange{Path: path, OldMode: fileMode, Mode: fileMode})
	}
	return p, nil
}

// RecordedPublication rebuilds a publication from its call's arguments. complete is false if they do not describe every change.
func RecordedPublication(args tool.PublishArgs) (p Publication, complete bool) {
	p = Publication{Repository: args.Repository, APIURL: args.APIURL}
	complete = args.Links == 0 && len(args.Paths) == args.Files()
	for _, path := range args.Paths {
		if strings.Contains(path, `\`) || len(path) >= maxListedPath { // It may have been escaped or cut.
			complete = false
			continue
		}
		p.Changes = append(p.Changes, TreeChange{Path: path, OldMode: fileMode, Mode: fileMode})
	}
	return p, complete
}

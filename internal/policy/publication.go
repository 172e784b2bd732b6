package policy

// Publication is a change that a run would push as its pull request.
type Publication struct {
	// Repository is the URL of the repository. Base is the branch to merge into, and Branch the one to push.
	Repository, Base, Branch string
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

package outputs

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/repository"
)

// listing is what a run leaves: the patch of a git workspace, the files of spec.outputs.paths, and any other changed files.
type listing struct {
	// The files are read from toolbox, and the patches from git.
	toolbox, git *toolboxrpc.Client
	patch        repository.Patch
	// patchErr is why there is no patch, if git has failed.
	patchErr error
	files    []output
	// unmerged has a patch for each branch, stash or other ref that is not checked out.
	unmerged []repository.Unmerged

	// changed counts the files that the run changed. deleted has the deleted files that no patch covers.
	changed int
	deleted []string
	omitted []omission
	// work has the changes that are not hidden, protected, ignored or unreadable.
	work []toolboxrpc.Change
	// edited says that one of those changes is to a file that was there at the start.
	edited bool
	// advice tells the user how to make room for outputs that do not fit.
	advice string
}

func (o listing) workPaths() (paths []string) {
	for _, change := range o.work {
		paths = append(paths, change.Path)
	}
	return paths
}

// output is a file, a directory or a link in the workspace.
type output struct {
	toolboxrpc.Entry
	// extra marks a change outside spec.outputs.paths. Such a file is packed last, if room is left.
	extra bool
}

// lister gathers a run's outputs.
type lister struct {
	*Store
	outputs   listing
	hidden    hiddenFiles
	protected protectedFiles
	// paths are spec.outputs.paths after path.Clean.
	paths []string
	// entries are the files to keep, in any order and perhaps twice.
	entries []toolboxrpc.Entry
	// created has the paths of the new files. ignored has the paths that .gitignore names, below which no change is listed.
	created, ignored map[string]bool
	// allowed has the new files that keepable has found to be neither hidden nor protected.
	allowed map[string]bool
}

// list returns what the run would leave now. It does not change the workspace, but it overwrites the patch file,
// so only the latest listing may be packed.
func (s *Store) list(ctx context.Context) listing {
	s.checked = nil
	l := &lister{
		Store: s, outputs: listing{toolbox: s.Workdir.Toolbox, git: s.Workdir.Git}, hidden: s.hiddenFiles(ctx), protected: s.protectedFiles(),
		created: map[string]bool{}, ignored: map[string]bool{}, allowed: map[string]bool{},
	}
	for _, name := range s.Session.Spec.OutputPaths() {
		l.paths = append(l.paths, path.Clean(name))
	}
	if !s.UsesS3() {
		l.outputs.advice = " In a new run, narrow spec.outputs.paths or set spec.outputs.s3."
	}
	// The two walks of a workspace without git run at once. The files of a half-filled workspace are not the run's work.
	var changes []toolboxrpc.Change
	var changesErr error
	var comparing sync.WaitGroup
	hasRepository := s.Workdir.Commit() != ""
	if !hasRepository && s.Workdir.Filled() {
		comparing.Go(func() {
			changes, _, changesErr = s.Workdir.Toolbox.Changes(ctx, toolboxrpc.Comparison{Skip: s.Workdir.VolumePaths()})
		})
	}
	// Git comes last, as it is the most likely to run out of time. The paths listed before that are still kept as files.
	named, err := s.Workdir.Toolbox.Manifest(ctx, l.paths)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		l.omitUnlisted(ctx, joined.Unwrap()...)
	}
	if hasRepository {
		l.addRepository(ctx)
	} else {
		comparing.Wait()
		l.omitUnlisted(ctx, changesErr)
		for _, change := range l.keepable(changes) {
			l.addChange(change, "")
		}
	}
	l.addNamed(named)

	tree, refused := toolboxrpc.AsTree(l.entries)
	l.omitUnlisted(ctx, refused...)
	l.outputs.files = make([]output, 0, len(tree))
	for _, entry := range tree {
		l.outputs.files = append(l.outputs.files, output{entry, l.isExtra(entry.Path)})
	}
	return l.outputs
}

// keepable returns the changes that can be kept, and notes why the others cannot.
func (l *lister) keepable(changes []toolboxrpc.Change) (work []toolboxrpc.Change) {
	for _, c := range changes {
		l.created[c.Path] = c.Kind == workspace.Created
		switch {
		case c.Kind == workspace.Ignored:
			l.ignored[c.Path] = true
			l.omitUnlessNamed(c.Path, v1alpha1.NotKeptIgnored, ".gitignore names it")
		case c.Kind == workspace.Cache:
			l.omitUnlessNamed(c.Path, v1alpha1.NotKeptCache, "it is an environment or a cache")
		case c.Kind == workspace.History:
			l.omitUnlessNamed(c.Path, v1alpha1.NotKeptCache, "it is the history of a repository, whose files are kept")
		case l.hidden.covers(c.Path, l.created[c.Path]):
			l.outputs.changed++
			l.omitHidden(c.Path)
		case l.created[c.Path] && l.protected.coversNew(c.Path):
			l.omitProtected(c.Path)
		case c.Kind == workspace.Unreadable:
			l.outputs.changed++
			l.outputs.omit(output{c.Entry, l.isExtra(c.Path)}, v1alpha1.NotKeptUnreadable, c.Problem)
		default:
			work = append(work, c)
			l.allowed[c.Path] = c.Kind == workspace.Created
			l.outputs.edited = l.outputs.edited || c.Kind != workspace.Created
		}
	}
	l.outputs.work = slices.Clone(work)
	return work
}

// addChange keeps a change that no patch holds. In a git workspace, why says why the patch lacks the change.
func (l *lister) addChange(c toolboxrpc.Change, why string) {
	l.outputs.changed++
	switch {
	case c.Kind == workspace.Deleted:
		l.outputs.deleted = append(l.outputs.deleted, c.Path)
	case len(l.paths) == 0:
		l.outputs.omit(output{Entry: c.Entry}, v1alpha1.NotKeptNotSelected, "spec.outputs.paths is empty")
		return
	default:
		l.entries = append(l.entries, c.Entry)
	}
	if why != "" {
		l.outputs.omit(output{Entry: c.Entry}, v1alpha1.NotKeptInPatch, why)
	}
}

// addNamed keeps the entries of spec.outputs.paths, changed or not.
func (l *lister) addNamed(entries []toolboxrpc.Entry) {
	for _, entry := range entries {
		allowed := l.allowed[entry.Path]
		if !allowed && l.hidden.covers(entry.Path, l.created[entry.Path] || entry.Mode.IsDir()) {
			l.omitHidden(entry.Path)
			continue
		}
		if !allowed && l.isNew(entry) && l.protected.coversNew(entry.Path) {
			l.omitProtected(entry.Path)
			continue
		}
		l.entries = append(l.entries, entry)
		if !entry.Mode.IsDir() && l.isIgnoredOutput(entry.Path) {
			l.outputs.changed++
		}
	}
}

// isNew reports whether the run created an entry. A directory or an ignored file has no change, so its name decides.
func (l *lister) isNew(entry toolboxrpc.Entry) bool {
	return l.created[entry.Path] || workspace.IsSetAside(entry.Path)
}

// isIgnoredOutput reports whether spec.outputs.paths asks for a file that .gitignore names, such as one in out/.
func (l *lister) isIgnoredOutput(name string) bool {
	for step := range workspace.PathAndParents(name) {
		if l.ignored[step] {
			return !slices.Contains(l.paths, ".")
		}
	}
	return false
}

// isNamed reports whether a path is in spec.outputs.paths.
func (l *lister) isNamed(name string) bool {
	return slices.ContainsFunc(l.paths, func(dir string) bool { return workspace.Within(name, dir) })
}

func (l *lister) isExtra(name string) bool {
	return l.Session.Spec.Git() == nil && choosesPaths(l.Session.Spec) && !l.isNamed(name)
}

func choosesPaths(spec *v1alpha1.AgentRunSpec) bool {
	return spec.Outputs != nil && spec.Outputs.Paths != nil
}

func (l *lister) omitUnlessNamed(name string, reason v1alpha1.NotKeptReason, message string) {
	if !l.isNamed(name) {
		l.outputs.omit(output{Entry: toolboxrpc.Entry{Path: name}}, reason, message)
	}
}

// omitHidden names the outermost hidden directory, as the names in it are hidden too.
func (l *lister) omitHidden(name string) {
	for step := range workspace.PathAndParents(name) {
		if step != "." && l.hidden.covers(step, true) {
			name = step
		}
	}
	l.outputs.omit(output{Entry: toolboxrpc.Entry{Path: name}}, v1alpha1.NotKeptHidden, l.hidden.why())
}

// omitUnlisted records the paths that could not be listed. An error without a path applies to the whole workspace.
func (l *lister) omitUnlisted(ctx context.Context, errs ...error) {
	for _, fileErr := range errs {
		name := "."
		if at, ok := errors.AsType[*toolboxrpc.PathError](fileErr); ok {
			name = at.Path
		}
		switch {
		case fileErr == nil:
		case name != "." && l.hidden.covers(name, true):
			l.omitHidden(name)
		default:
			l.outputs.omitFor(ctx, output{Entry: toolboxrpc.Entry{Path: name}}, fileErr)
		}
	}
}

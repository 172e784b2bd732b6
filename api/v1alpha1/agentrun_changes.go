package v1alpha1

// MaxListedChanges is the most paths that a list in Changes has.
const MaxListedChanges = 20

// Changes says what a run changed in its workspace, not counting volumes, and which changes its archive lacks.
type Changes struct {
	// files counts the files that the run created, changed or deleted, whether they were kept or not.
	// Environments, caches and new files that .gitignore names do not count.
	// +optional
	Files int32 `json:"files"`

	// deleted names the first 20 files that the run deleted, if the run has no patch that shows them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=512
	Deleted []string `json:"deleted,omitempty"`

	// notKept names the first 20 paths that are missing from the archive or from the patch, lost work first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	NotKept []NotKept `json:"notKept,omitempty"`

	// notKeptCount is how many such paths there are in all.
	// +optional
	NotKeptCount int32 `json:"notKeptCount,omitempty"`
}

// NotKept is a file or a directory that is missing from a run's archive, or from its patch.
type NotKept struct {
	// path is relative to the workspace, with control characters escaped.
	// +required
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path"`

	// reason is TooLarge, Unreadable or OutOfTime for work that was lost; NotInPatch for work that is kept
	// as a file; NotCheckedOut for a branch or a stash; and Hidden, Protected, NotSelected, Ignored or Cache for what is left out on purpose.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Reason NotKeptReason `json:"reason"`

	// message gives the details.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Message string `json:"message,omitempty"`
}

// NotKeptReason says why a path is missing.
type NotKeptReason string

const (
	// NotKeptTooLarge is for what the store has no room for.
	NotKeptTooLarge NotKeptReason = "TooLarge"
	// NotKeptUnreadable is for what could not be read, or changed while it was read.
	NotKeptUnreadable NotKeptReason = "Unreadable"
	// NotKeptOutOfTime is for what had not been packed when the pod had to stop.
	NotKeptOutOfTime NotKeptReason = "OutOfTime"
	// NotKeptNotCheckedOut is for a branch, a stash entry or a detached commit whose own patch could not be kept.
	NotKeptNotCheckedOut NotKeptReason = "NotCheckedOut"
	// NotKeptInPatch is for a change that the patch lacks, and that the archive holds as a file.
	NotKeptInPatch NotKeptReason = "NotInPatch"
	// NotKeptHidden is for what the policy hides, or blocks from being read.
	NotKeptHidden NotKeptReason = "Hidden"
	// NotKeptProtected is for what a process made or committed though the policy did not let it write there.
	NotKeptProtected NotKeptReason = "Protected"
	// NotKeptNotSelected is for a change that spec.outputs.paths leaves out.
	NotKeptNotSelected NotKeptReason = "NotSelected"
	// NotKeptIgnored is for a new file that the repository's .gitignore names.
	NotKeptIgnored NotKeptReason = "Ignored"
	// NotKeptCache is for an environment or a cache, such as a virtualenv or node_modules.
	NotKeptCache NotKeptReason = "Cache"
)

// Lost reports whether the reason stands for work that was meant to be kept, and is gone.
func (r NotKeptReason) Lost() bool {
	return r == NotKeptTooLarge || r == NotKeptUnreadable || r == NotKeptOutOfTime
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Outputs selects what is kept of the workspace, and where.
type Outputs struct {
	// paths are files and directories, relative to the workspace; "." is all of it. One that does
	// not exist when the run ends is skipped. Defaults to [out]. Whatever else the run has changed
	// is kept too, except with an empty list, which keeps only the journal and a repository's patch.
	// Without s3, what does not fit in 7 MB, compressed, is named in status.changes and fails the run.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	Paths []string `json:"paths,omitzero"`

	// s3 stores the archive in a bucket, whatever its size. Unset, it goes to the installation's default store, or else to ConfigMaps.
	// +optional
	S3 *S3Store `json:"s3,omitempty"`

	// pullRequest opens a pull request with the run's changes, once it has passed verify and the policy's
	// publishing block. It needs workspace.git. The patch is kept in the archive either way.
	// +optional
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
}

// S3Store is a place in a bucket of any S3-compatible server.
type S3Store struct {
	// endpoint is the server's HTTP or HTTPS address, such as https://s3.eu-west-1.amazonaws.com.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Endpoint string `json:"endpoint"`

	// bucket must exist.
	// +required
	// +kubebuilder:validation:MinLength=3
	// +kubebuilder:validation:MaxLength=63
	Bucket string `json:"bucket"`

	// prefix is the folder for the archive, whose key is PREFIX/NAMESPACE/NAME-UID.tar.gz.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Prefix string `json:"prefix,omitempty"`

	// region is the bucket's region. Unset, the server is asked.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region,omitempty"`

	// secretRef names a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; and where
	// they are needed AWS_SESSION_TOKEN, and ca.crt for a private authority. Tools never see it.
	// +required
	SecretRef SecretReference `json:"secretRef"`
}

// The keys of an S3Store's Secret.
const (
	S3AccessKeyIDKey     = "AWS_ACCESS_KEY_ID"
	S3SecretAccessKeyKey = "AWS_SECRET_ACCESS_KEY"
	S3SessionTokenKey    = "AWS_SESSION_TOKEN"
)

// StoredOutputs locates the archive of a run: a gzipped tar that holds the output files under
// workspace/, changes.patch for a git workspace, and journal.jsonl.
type StoredOutputs struct {
	// configMaps hold the archive in order, each a piece of it under the binaryData key "part".
	// They are owned by the run.
	// +optional
	// +listType=atomic
	ConfigMaps []string `json:"configMaps,omitempty"`

	// s3 is the object that holds the archive, in place of configMaps. It outlives the run.
	// +optional
	S3 *S3Object `json:"s3,omitempty"`

	// bytes is the size of the archive.
	// +required
	Bytes int64 `json:"bytes"`

	// digest is the archive's checksum, as sha256:HEX.
	// +required
	Digest string `json:"digest"`

	// snapshot is set if the archive holds the work so far, and not the work at the run's end. A run that
	// ends without storing another, as when its node dies, keeps it.
	// +optional
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Snapshot describes an archive that was stored while its run went on.
type Snapshot struct {
	// time is when it was stored.
	// +required
	Time metav1.Time `json:"time"`

	// steps counts the turns, calls and approval entries in its journal. A later pod compares this count to see whether the snapshot is out of date.
	// +optional
	Steps int32 `json:"steps,omitempty"`

	// next is the archive that is about to replace this one in S3, under the same key. The object in S3 has either checksum.
	// +optional
	Next *Checksum `json:"next,omitempty"`
}

// Checksum identifies the content of an archive.
type Checksum struct {
	// bytes is the size of the archive.
	// +required
	Bytes int64 `json:"bytes"`

	// digest is the archive's checksum, as sha256:HEX.
	// +required
	// +kubebuilder:validation:MaxLength=71
	Digest string `json:"digest"`
}

// IsSnapshot reports whether there is an archive, and it is from before the run's end.
func (s *StoredOutputs) IsSnapshot() bool { return s != nil && s.Snapshot != nil }

// IsFinal reports whether there is an archive, and it is from the run's end.
func (s *StoredOutputs) IsFinal() bool { return s != nil && s.Snapshot == nil }

// S3Object is an object on the server that spec.outputs.s3 names, or else in the installation's default store.
type S3Object struct {
	// bucket holds the object.
	// +required
	Bucket string `json:"bucket"`

	// key is the object's name in the bucket.
	// +required
	Key string `json:"key"`
}

// OutputPartKey is the binaryData key under which a ConfigMap holds its piece of a run's archive.
const OutputPartKey = "part"

// OutputPaths returns the paths that are kept when the run ends.
func (s *AgentRunSpec) OutputPaths() []string {
	if s.Outputs == nil || s.Outputs.Paths == nil {
		return []string{"out"}
	}
	return s.Outputs.Paths
}

// S3 returns the store that the run names for its outputs, or nil.
func (s *AgentRunSpec) S3() *S3Store {
	if s.Outputs == nil {
		return nil
	}
	return s.Outputs.S3
}

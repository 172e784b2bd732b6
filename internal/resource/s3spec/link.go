package s3spec

// A run whose archive is in the installation's default store owns a ConfigMap with a link to download the archive.
const (
	// LinkSuffix ends the ConfigMap's name.
	LinkSuffix = "link"

	// The ConfigMap has these keys and v1alpha1.AuthorityKey. The endpoint and the region are for a user who downloads with
	// S3 credentials of their own.
	LinkURLKey      = "url"
	LinkEndpointKey = "endpoint"
	LinkRegionKey   = "region"
)

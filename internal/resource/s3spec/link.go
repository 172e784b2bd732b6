package s3spec

// A run whose archive is in the installation's default store owns a ConfigMap that says how to read it.
const (
	// LinkSuffix ends the ConfigMap's name.
	LinkSuffix = "link"

	// Its keys, beside v1alpha1.AuthorityKey. The endpoint and the region are for a reader who has keys.
	LinkURLKey      = "url"
	LinkEndpointKey = "endpoint"
	LinkRegionKey   = "region"
)

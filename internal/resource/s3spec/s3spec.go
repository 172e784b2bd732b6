// Package s3spec validates the settings of an S3 store, and names the object that holds a run's archive. It is apart from
// s3store so that admission needs no S3 client.
package s3spec

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxPrefix leaves room for the longest namespace and name in a key, which has at most 1,024 bytes.
const maxPrefix = 512

var (
	// bucketName allows capitals and underscores, which old buckets and servers other than Amazon's have.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9]$`)
	notABucket = regexp.MustCompile(`\.\.|\.-|-\.|^(\d+\.){3}\d+$`)
	regionName = regexp.MustCompile(`^[A-Za-z0-9._-]*$`)
)

// Check returns the errors in a store's settings. It does not contact the store.
func Check(store v1alpha1.S3Store, at *field.Path) (faults field.ErrorList) {
	refuse := func(name string, value any, why string) {
		faults = append(faults, field.Invalid(at.Child(name), value, why))
	}
	if _, err := Endpoint(store.Endpoint); err != nil {
		refuse("endpoint", field.OmitValueType{}, err.Error()) // The endpoint may hold a password.
	}
	if !bucketName.MatchString(store.Bucket) || notABucket.MatchString(store.Bucket) {
		refuse("bucket", store.Bucket, "must be a bucket's name alone: 3 to 63 letters, digits, dots and hyphens; put a folder in prefix")
	}
	if !isFolder(strings.Trim(store.Prefix, "/")) {
		refuse("prefix", store.Prefix, fmt.Sprintf(
			`must be a folder such as agents/nightly, of at most %d bytes, with no empty part, ".", "..", backslash or control character`, maxPrefix))
	}
	if !regionName.MatchString(store.Region) {
		refuse("region", store.Region, "must be a region's name, such as eu-west-1")
	}
	if len(validation.IsDNS1123Subdomain(store.SecretRef.Name)) > 0 {
		refuse("secretRef.name", store.SecretRef.Name, "must be the name of a Secret in the run's namespace")
	}
	return faults
}

func isFolder(name string) bool {
	return name == "" || len(name) <= maxPrefix && path.Clean("/"+name) == "/"+name && text.Name(name) == name && !strings.Contains(name, `\`)
}

// Endpoint returns the scheme and host of a server's address. Its error does not repeat the address.
func Endpoint(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errors.New("must be an HTTP or HTTPS address, such as https://s3.eu-west-1.amazonaws.com")
	case u.User != nil:
		return nil, errors.New("must hold no user or password; the keys belong in the Secret")
	case strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "":
		return nil, errors.New("must end after the host and port; the bucket and the prefix have fields of their own")
	case host.IsMetadata(u.Hostname()):
		return nil, errors.New("must not be a cloud's metadata service")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	if _, err := host.Normalize(u.Hostname()); err != nil {
		return nil, err
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

// Object returns where a run's archive goes.
func Object(store v1alpha1.S3Store, run metav1.ObjectMeta) v1alpha1.S3Object {
	key := path.Join(strings.Trim(store.Prefix, "/"), run.Namespace, fmt.Sprintf("%s-%s.tar.gz", run.Name, run.UID))
	return v1alpha1.S3Object{Bucket: store.Bucket, Key: key}
}

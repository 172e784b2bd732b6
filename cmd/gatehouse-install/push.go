package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// imageNames are the images of a release. Each name is also a section of the chart's values.
var imageNames = []string{"manager", "agent"}

// A destination is a registry's host, and perhaps a path on it.
type destination struct {
	host, prefix string
	options      []name.Option
}

// parseRegistry demands a host, so that nothing goes to Docker Hub unless that is named.
func parseRegistry(prefix string, plainHTTP bool) (destination, error) {
	registry := destination{prefix: strings.TrimSuffix(prefix, "/"), options: []name.Option{name.StrictValidation}}
	if plainHTTP {
		registry.options = append(registry.options, name.Insecure)
	}
	tag, err := registry.tag(imageNames[0], "latest")
	if err != nil || strings.Contains(prefix, "//") {
		return destination{}, fmt.Errorf("%q is not a registry; give a host and a lower-case path, with no scheme or tag, such as registry.example.com/gatehouse", prefix)
	}
	registry.host = tag.RegistryStr()
	return registry, nil
}

func (r destination) tag(image, version string) (name.Tag, error) {
	return name.NewTag(r.prefix+"/"+image+":"+version, r.options...)
}

// push pushes an image for all its platforms, with the credentials of docker login or podman login.
// It returns a reference with both the tag, for people to read, and the digest, which pins the image.
func (r *releaseDir) push(ctx context.Context, image string, to destination) (string, error) {
	tag, err := to.tag(image, r.version)
	if err != nil {
		return "", err
	}
	archive, err := r.verifiedPath("images/" + image + ".tar")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "gatehouse-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := unpack(archive, dir); err != nil {
		return "", fmt.Errorf("unpacking %s: %w", archive, err)
	}
	index, digest, err := onlyIndex(dir)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", archive, err)
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing %s: %w\n%s", tag, err, pushAdvice(err, tag))
	}
	return tag.String() + "@" + digest.String(), nil
}

func pushAdvice(err error, tag name.Tag) string {
	var refusal *transport.Error
	switch {
	case !errors.As(err, &refusal):
		return "Check the registry's address. If it has no TLS, give --plain-http; if it has an authority of its own, add that to those this machine trusts."
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return "Log in as someone who may push there: docker login " + tag.RegistryStr()
	default:
		return "Some registries take a push only once the repository " + tag.RepositoryStr() + " has been created, or take each tag only once."
	}
}

func onlyIndex(dir string) (v1.ImageIndex, v1.Hash, error) {
	top, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, v1.Hash{}, err
	}
	listed, err := top.IndexManifest()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	if len(listed.Manifests) != 1 {
		return nil, v1.Hash{}, fmt.Errorf("it holds %d images, not one", len(listed.Manifests))
	}
	digest := listed.Manifests[0].Digest
	index, err := top.ImageIndex(digest)
	return index, digest, err
}

func unpack(archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for entries := tar.NewReader(file); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if entry.Typeflag != tar.TypeReg {
			continue
		}
		if err := root.MkdirAll(path.Dir(entry.Name), 0o700); err != nil {
			return err
		}
		target, err := root.Create(entry.Name)
		if err != nil {
			return err
		}
		_, err = io.Copy(target, entries)
		if err := errors.Join(err, target.Close()); err != nil {
			return err
		}
	}
}

package repository

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxSubmodules bounds a clone, as a few nested repositories can name each other without end.
const maxSubmodules = 500

var (
	// scpAddress is ssh's short form, such as git@example.com:team/lib.git.
	scpAddress = regexp.MustCompile(`^(?:[^@/]+@)?([^@/:]+):(.*)$`)
	// ambiguousPath matches the characters that a server and a guardrail may interpret differently.
	ambiguousPath = regexp.MustCompile(`[\\;%[:cntrl:]]`)
)

// submodule is an entry of .gitmodules.
type submodule struct{ name, path, url, update string }

// fetchSubmodules checks out the submodules of the repository in dir, and adds those that it leaves out to c.leftOut.
func (c *cloner) fetchSubmodules(ctx context.Context, dir, address string) error {
	modules, err := c.listSubmodules(ctx)
	if err != nil {
		return err
	}
	for _, module := range modules {
		cause, err := c.fetchSubmodule(ctx, dir, address, module)
		if err != nil {
			return err
		}
		if cause != "" {
			c.leftOut = append(c.leftOut, fmt.Sprintf("The submodule %.200q is empty: %s", path.Join(dir, module.path), cause))
		}
	}
	return nil
}

// fetchSubmodule returns the cause if it leaves the submodule out.
func (c *cloner) fetchSubmodule(ctx context.Context, dir, parent string, module submodule) (cause string, err error) {
	place := path.Join(dir, module.path)
	address, unusable := resolveSubmodule(parent, module.url)
	switch {
	case module.update == "none":
		return ".gitmodules says update = none", nil
	case slices.ContainsFunc(c.Mounts, func(mount string) bool { return workspace.Within(mount, place) }):
		return "a volume is mounted there", nil
	case unusable != nil:
		return unusable.Error(), nil //nolint:nilerr // The clone continues without this submodule.
	case !c.remote.Allows(address):
		return fmt.Sprintf("a guardrail's runs.gitURLs does not allow %.200s", address), nil
	case c.submodules == maxSubmodules:
		return fmt.Sprintf("there are more than %d", maxSubmodules), nil
	}
	c.submodules++
	if _, err := c.fetch(ctx, c.session(), "submodule", dir, module.path, module.name, address, c.depth()); err != nil {
		return leftOutCause(err)
	}
	return "", c.fetchLFSAndSubmodules(ctx, place, address)
}

// listSubmodules returns the submodules of the latest checkout. A submodule that is not in .gitmodules has only a path.
func (c *cloner) listSubmodules(ctx context.Context) ([]submodule, error) {
	paths, err := c.readList(ctx, "gitlinks")
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	lines, err := c.readList(ctx, "gitmodules")
	if err != nil {
		return nil, err
	}
	settings, names := map[string]string{}, map[string]string{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "\n")
		key, isSubmodule := strings.CutPrefix(key, "submodule.")
		if !isSubmodule {
			continue
		}
		settings[key] = value
		if name, isPath := strings.CutSuffix(key, ".path"); isPath {
			names[value] = name
		}
	}
	var modules []submodule
	for _, place := range paths {
		name := names[place]
		modules = append(modules, submodule{name: name, path: place, url: settings[name+".url"], update: settings[name+".update"]})
	}
	return modules, nil
}

// resolveSubmodule returns a submodule's URL on its parent's server. The given address may be relative to the parent's, or
// use another protocol, such as SSH, on the same host.
func resolveSubmodule(parent, given string) (string, error) {
	own, err := url.Parse(parent)
	if err != nil {
		return "", err
	}
	place := path.Join("/", own.Path, given)
	if !strings.HasPrefix(given, "./") && !strings.HasPrefix(given, "../") {
		place, err = pathOnServer(own, given)
		if err != nil {
			return "", err
		}
	}
	if ambiguousPath.MatchString(place) {
		return "", errors.New("its address has a backslash, a semicolon, a percent sign or a control character")
	}
	return (&url.URL{Scheme: own.Scheme, Host: own.Host, Path: place}).String(), nil
}

// pathOnServer returns the clean path of the given absolute address. It fails if the address is not on the server of own.
func pathOnServer(own *url.URL, given string) (string, error) {
	if short := scpAddress.FindStringSubmatch(given); short != nil && !strings.Contains(given, "://") {
		given = "ssh://" + short[1] + "/" + short[2]
	}
	other, err := url.Parse(given)
	if err != nil || other.Host == "" {
		return "", errors.New(".gitmodules gives it no address on a server")
	}
	// An SSH port says nothing about the web server, but another HTTP port is another server.
	otherPort := strings.HasPrefix(other.Scheme, "http") && portOf(other) != portOf(own)
	if !strings.EqualFold(other.Hostname(), own.Hostname()) || otherPort {
		return "", fmt.Errorf("it is on %.200q, which is not the repository's host", other.Host)
	}
	return path.Join("/", other.Path), nil
}

// portOf returns the port of an address, or "" for the default port of its scheme.
func portOf(address *url.URL) string {
	if port := address.Port(); port != map[string]string{"http": "80", "https": "443"}[address.Scheme] {
		return port
	}
	return ""
}

package nodeprofile

import (
	"bytes"
	"context"
	_ "embed" // for the profile
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
)

// AppArmorName is the localhostProfile of the AppArmor profile. Change its version whenever the profile changes.
const AppArmorName = "gatehouse-bubblewrap-v1"

// ABI is a major version of AppArmor's policy language.
type ABI int

// The supported versions. Only version 4 has a rule for user namespaces.
const (
	ABI3 ABI = 3
	ABI4 ABI = 4
)

//go:embed apparmor.tmpl
var appArmorTemplate string

// AppArmor returns the text of the AppArmor profile.
func AppArmor(abi ABI) ([]byte, error) {
	var text bytes.Buffer
	profile := template.Must(template.New("profile").Parse(appArmorTemplate))
	if err := profile.Execute(&text, map[string]any{"Name": AppArmorName, "ABI": abi}); err != nil {
		return nil, fmt.Errorf("writing the AppArmor profile: %w", err)
	}
	return text.Bytes(), nil
}

// ErrNoAppArmor says that a node does not use AppArmor, and so needs no profile.
var ErrNoAppArmor = errors.New("the node has no AppArmor")

// LoadAppArmor loads the profile into the kernel, unless it is already enforced. It runs the node's own
// apparmor_parser, which matches the node's kernel. root is where the node's files are mounted.
func LoadAppArmor(ctx context.Context, root string) error {
	if enabled, _ := os.ReadFile(filepath.Join(root, "sys/module/apparmor/parameters/enabled")); !bytes.HasPrefix(enabled, []byte("Y")) {
		return ErrNoAppArmor
	}
	kernel := filepath.Join(root, "sys/kernel/security/apparmor")
	loaded, err := os.ReadFile(filepath.Join(kernel, "profiles"))
	if err != nil {
		return fmt.Errorf("listing the node's AppArmor profiles: %w", err)
	}
	if strings.Contains("\n"+string(loaded), "\n"+AppArmorName+" (enforce)\n") {
		return nil
	}

	abi, base := ABI3, filepath.Join(root, "etc/apparmor.d")
	if _, err := os.Stat(filepath.Join(base, "abi/4.0")); err == nil {
		abi = ABI4
	}
	profile, err := AppArmor(abi)
	if err != nil {
		return err
	}
	parser := exec.CommandContext(ctx, filepath.Join(root, "sbin/apparmor_parser"), "--replace", "--skip-cache", "--base", base, "--subdomainfs", kernel)
	parser.Stdin = bytes.NewReader(profile)
	if output, err := parser.CombinedOutput(); err != nil {
		return fmt.Errorf("loading the AppArmor profile, which takes AppArmor 3 or later on the node: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

package policycmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// localSecrets stand for the Secrets of a cluster.
type localSecrets map[v1alpha1.SecretKeyReference]string

func readSecrets(flags []string) (localSecrets, error) {
	secrets := localSecrets{}
	for _, flag := range flags {
		ref, file, _ := strings.Cut(flag, "=")
		name, key, _ := strings.Cut(ref, "/")
		if name == "" || key == "" || file == "" {
			return nil, errors.New("--secret takes NAME/KEY=FILE, such as tracker/token=token.txt")
		}
		value, err := readText(file)
		if err != nil {
			return nil, fmt.Errorf("reading --secret %s: %w", terminal.OneLine(ref), err)
		}
		secrets[v1alpha1.SecretKeyReference{Name: name, Key: key}] = strings.TrimSpace(value)
	}
	return secrets, nil
}

func readText(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	return text.Decode(content)
}

func (s localSecrets) get(ref v1alpha1.SecretKeyReference) (string, error) {
	if value, given := s[ref]; given {
		return value, nil
	}
	return "", fmt.Errorf("call reads no Secrets; give --secret %s/%s=FILE", ref.Name, ref.Key)
}

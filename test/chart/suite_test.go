// Package chart_test tests what is shipped beside the programs: the chart, config/ and examples/.
package chart_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	root  = "../../"
	chart = root + "charts/gatehouse"
)

var helm, kubectl string

func TestInstallation(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Installation")
}

var _ = BeforeSuite(func() {
	helm, kubectl = output(root+"hack/tool.sh", "--path", "helm"), output(root+"hack/tool.sh", "--path", "kubectl")
})

// try returns what a program prints. Its error holds the program's complaints.
func try(program string, args ...string) (string, error) {
	printed, err := exec.Command(program, args...).Output()
	if failed := (*exec.ExitError)(nil); errors.As(err, &failed) {
		err = errors.Join(err, errors.New(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(printed)), err
}

func output(program string, args ...string) string {
	GinkgoHelper()
	printed, err := try(program, args...)
	Expect(err).NotTo(HaveOccurred())
	return printed
}

func read(path string) []byte {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return content
}

// objects returns the objects of a YAML stream by KIND/NAME.
func objects(stream string) map[string]*unstructured.Unstructured {
	GinkgoHelper()
	all := map[string]*unstructured.Unstructured{}
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(stream), 4096); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		Expect(err).NotTo(HaveOccurred())
		if object.Object != nil {
			all[object.GetKind()+"/"+object.GetName()] = object
		}
	}
}

package shell_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/sandboxtest"
)

func TestShell(t *testing.T) {
	sandboxtest.DropRoot(t)
	RegisterFailHandler(Fail)
	RunSpecs(t, "Shell")
}

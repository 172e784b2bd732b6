//go:build linux

package main

import (
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/helper"
)

var _ = DescribeTable("A sandbox's helper starts without compiling the schemas of the tools", func(role string) {
	// With this argument the helper exits as soon as it has recognized its role.
	cmd := exec.Command(helper.Self, helper.Argv(role, "not a descriptor")[1:]...)
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	initialized, err := cmd.CombinedOutput()
	Expect(err).To(MatchError("exit status 1"))
	Expect(string(initialized)).To(ContainSubstring("/sandbox/backend "))
	Expect(string(initialized)).NotTo(ContainSubstring("/policy/tool "))
}, Entry(nil, "listen"), Entry(nil, "reap"), Entry(nil, "confine"))

package manager_test

import (
	"flag"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// expectDebugLine waits for a line of a controller that has all of these parts.
func expectDebugLine(controller string, parts ...string) {
	GinkgoHelper()
	line := ContainSubstring(`"controller":%q`, controller)
	for _, part := range append(parts, `"level":"DEBUG"`) {
		line = And(line, ContainSubstring(part))
	}
	Eventually(func() []string { return strings.Split(string(debugLog.Contents()), "\n") }).Should(ContainElement(line))
}

var _ = Describe("The debug log", func() {
	It("is off by default, and is turned on by the chart or the flag", func() {
		debug := func(args ...string) (bool, error) {
			var options manager.Options
			flags := flag.NewFlagSet("manager", flag.ContinueOnError)
			flags.SetOutput(io.Discard)
			options.Bind(flags)
			err := flags.Parse(args)
			return options.Debug, err
		}
		Expect(debug(renderMonitoring().Deployment.Spec.Template.Spec.Containers[0].Args...)).To(BeFalse())
		Expect(debug(renderMonitoringWith("manager.logLevel=debug").Deployment.Spec.Template.Spec.Containers[0].Args...)).To(BeTrue())
		Expect(debug("-log-level=verbose")).Error().To(failWith("write info or debug"))
	})

	It("says what was decided and why, without prompts, items or arguments", func() {
		const private = "not-for-the-log"
		const spec = `prompt: ` + private + `, model: {name: "custom:test", baseURL: "http://127.0.0.1:1/v1"}`
		createPolicy("logged", "")
		for _, object := range []string{
			runYAML("logged", spec),
			manifest(v1alpha1.AgentBatchKind, "logged", "spec: {items: [{name: "+private+"}], template: {spec: {"+spec+"}}}"),
			manifest(v1alpha1.AgentScheduleKind, "logged", `spec: {schedule: "@daily", suspend: true, runTemplate: {spec: {`+spec+"}}}"),
		} {
			Expect(admin.Create(ctx, parse(object))).To(Succeed())
		}
		a := newAgent(&v1alpha1.AgentRun{ObjectMeta: named("logged")})
		Expect(a.Start(ctx, started)).To(Succeed())
		a.ask(func(ask *gatewayrpc.Ask) { ask.Args, ask.ResolvedPath = tool.Args{"path": private}, private })

		here := `"namespace":"` + namespace + `"`
		expectDebugLine("agentrun", here, `"name":"logged"`, `"reason":"AwaitingApproval"`)
		expectDebugLine("approval", here, `"phase":"Pending"`, `"runIsWaiting":true`)
		expectDebugLine("agentbatch", here, `"reason":"Working"`, `"active":1`)
		expectDebugLine("agentschedule", here, `"reason":"Suspended"`)
		expectDebugLine("toolpolicy", here, `"reason":"Valid"`)
		expectDebugLine("certificates", `"expires"`)
		Expect(string(debugLog.Contents())).NotTo(Or(ContainSubstring(private), ContainSubstring("PRIVATE KEY")))
	})
})

// Package policy decides what happens to a tool call: it runs (allow), waits for a person (approve), or is
// refused (block). From the same rules it derives what a sandboxed process may read, write and connect to.
// The package does no I/O: the caller supplies what a verdict needs to know about the workspace.
//
// # From a policy to a verdict
//
//  1. [Load] decodes one ToolPolicy or ClusterToolPolicy strictly and compiles it into a [Policy]. The admission
//     webhook uses [Admit], which also refuses entries that can never match and tests that fail.
//  2. [NewGate] combines a run's own ToolPolicy with the ClusterToolPolicies that apply, which are called
//     guardrails, into a [Gate]. [LoadGate] does both steps.
//  3. [Gate.Decide] validates a [Call] and asks every policy for a verdict. Within a policy, each block of the spec
//     gives a verdict or none (Policy.judge). The strictest [Verdict] wins, so a guardrail can only tighten.
//  4. A path is judged three times: with its symbolic links resolved, normalized without them, and as it was
//     spelled (pathView). Again the strictest verdict wins.
//  5. For the verdict approve, the gate adds a [Question] for each Approval that the call needs.
//
// A policy in Audit is judged in the same way, but its verdict is only recorded, in Verdict.Audit.
//
// # Files
//
// Loading and judging:
//
//	load.go, compile.go     decode a policy object, and compile each block of its spec
//	admit.go                admission: which flaws are refused, and which are inherited
//	dropped.go              restrictions that an update removes by accident
//	typos.go, lint*.go      entries that can never match, and rules that are probably not meant
//	spectests.go, pinned.go spec.tests, and what a stored policy's failing test enforces
//	gate.go, decide.go      the Gate, which combines policies
//	policy.go, call.go      one policy's verdict on one call
//	candidates.go           ToolPolicies in Audit, tried in place of the run's own
//	verify.go               the gate for a run's spec.verify
//
// The blocks of the spec. These files compile a block and apply it:
//
//	permissions.go          profile and permissions
//	tools.go, mcp*.go       tool names, customTools and mcpServers
//	gating.go, condition.go gating, and a rule's `when`; globs.go and links.go handle globs and symbolic links
//	commands.go, git.go     commands, through package command
//	sandbox.go, regions.go  sandbox, and the access that a process gets to each part of the workspace
//	network.go              network
//	publishing.go           publishing; protected.go judges the changes of a Publication
//	approvals.go, scope.go  approvals, and what an approval for the whole run covers
//	runs.go, cost.go        runs: which runs a guardrail admits; allowlist.go matches its lists
//
// The packages below this one:
//
//	tool                    the tools' names, categories and argument schemas
//	command                 matches the rules of the commands block
//	shell                   finds the simple commands and redirects in a bash command
//	shell/program           knows what common programs do with their arguments
//	typo                    recognizes mistyped entries, and suggests what was meant
//
// CONTRIBUTING.md has the steps to add a field to a policy.
package policy

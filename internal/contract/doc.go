// Package contract is the parent of the packages that define what crosses a process or a release: the
// protocols between the programs, the stored formats of the journal and the archive, and the paths that
// the containers of a run's pod agree on.
//
// The two sides of a contract may be of different releases, and stored data outlives both. So add fields,
// and do not rename or remove them; docs/reference/compatibility.md has the rules. A protocol's client belongs
// here, and its server in the program that serves it. No package here may import a Kubernetes client.
package contract

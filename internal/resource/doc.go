// Package resource is the parent of the packages that say what Gatehouse's Kubernetes objects mean, beyond
// their Go types in api/v1alpha1. Code belongs here when two programs must read or check a field in the same
// way. Code that only one program needs belongs to that program, and formats that programs exchange belong
// in internal/contract.
//
// The agent and internal/policy import some of these packages, so only nodes and runstatus may use a
// Kubernetes client. The others do no I/O.
package resource

//go:build !linux

package toolbox

// unwritable finds nothing, as only a pod has volumes.
func (*Server) unwritable([]string) map[string]string { return nil }

//go:build !linux

package toolbox

// unwritable returns nothing, because only a Linux pod has volumes.
func (*Server) unwritable([]string) map[string]string { return nil }

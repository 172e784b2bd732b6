package gitguard

var ReadOnlyBelow = readOnlyBelow

// SetReadOnly stands in for read-only mounts, which take privileges to make.
func (g *Guard) SetReadOnly(names ...string) {
	g.readOnly = func(string) ([]string, error) { return names, nil }
}

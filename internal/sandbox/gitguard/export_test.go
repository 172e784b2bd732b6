package gitguard

var MountsBelow = mountsBelow

// SetVolumes stands in for mounts, which take privileges to make.
func (g *Guard) SetVolumes(names ...string) {
	g.volumes = func(string) ([]string, error) { return names, nil }
}

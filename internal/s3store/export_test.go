package s3store

import "gatehouse.dev/gatehouse/internal/egress"

// TakeForMetadata adds an address to those of metadata services, so that the guard can be tried on loopback.
func (o *Object) TakeForMetadata(address string) {
	known := o.isMetadata
	o.isMetadata = func(host string) bool { return host == address || known(host) }
}

// MayDial asks the guard about an address, and dials nothing.
func (o *Object) MayDial(address string) error {
	return egress.MetadataGuard(o.isMetadata)("tcp", address, nil)
}

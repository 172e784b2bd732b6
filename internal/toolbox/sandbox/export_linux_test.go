package sandbox

var (
	CheckABI    = checkABI
	MountPoints = &mountPoints
)

package sandbox

var MountPoints = &mountPoints

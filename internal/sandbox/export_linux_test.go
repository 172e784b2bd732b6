package sandbox

var CheckABI = checkABI

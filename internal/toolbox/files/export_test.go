package files

var (
	EncodeRecord = encodeRecord
	IsSettled    = isSettled
)

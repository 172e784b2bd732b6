package files

var EncodeRecord = encodeRecord

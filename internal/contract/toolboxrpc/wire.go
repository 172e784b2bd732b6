package toolboxrpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

var errLongReply = fmt.Errorf("it sent a reply of more than %d bytes", MaxReply)

// frame is a Reply's line of JSON. The Reply's Data follows the line as it is, as base64 in JSON costs more than reading a file does.
type frame struct {
	Reply
	DataBytes int `json:"dataBytes,omitempty"`
}

// WriteReply sends one Reply, in one Write.
func WriteReply(w io.Writer, reply Reply) error {
	line, err := json.Marshal(&frame{reply, len(reply.Data)})
	if err != nil {
		return err
	}
	_, err = w.Write(append(append(line, '\n'), reply.Data...))
	return err
}

// readReply reads one Reply. It takes no more than MaxReply bytes for the line, and as many for Data.
func readReply(r *bufio.Reader) (Reply, error) {
	line, err := readLine(r)
	if err != nil {
		return Reply{}, err
	}
	var f frame
	if err := json.Unmarshal(line, &f); err != nil {
		return Reply{}, err
	}
	if f.DataBytes < 0 || f.DataBytes > MaxReply {
		return Reply{}, errLongReply
	}
	if f.DataBytes > 0 {
		f.Data = make([]byte, f.DataBytes)
		_, err = io.ReadFull(r, f.Data)
	}
	return f.Reply, err
}

// readLine returns a line that is valid until the next read.
func readLine(r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	long := bytes.Clone(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.ReadSlice('\n')
		long = append(long, line...)
		if len(long) > MaxReply {
			return nil, errLongReply
		}
	}
	return long, err
}

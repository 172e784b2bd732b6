package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"time"
)

// patchFrame is room for the patch's tar header and padding, compressed.
const patchFrame = 512

// Packer fills the start of an archive, a few files at a time, up to a compressed size. Journal makes the rest.
// What does not fit leaves no trace, so that something smaller may still be added.
type Packer struct {
	room       int
	compressor *gzip.Writer
	// patch and files are gzip members. patchSize is that of the patch before compression.
	patch, files []byte
	patchSize    int64
}

// NewPacker returns a Packer whose Bytes are at most limit.
func NewPacker(limit int) *Packer {
	return &Packer{room: limit - patchFrame, compressor: gzip.NewWriter(io.Discard)}
}

// AddFiles adds all the files that write adds, or none. The error for want of room wraps ErrTooLarge.
func (p *Packer) AddFiles(write func(*tar.Writer) error) error {
	packed, err := p.take(func(w io.Writer) error {
		files := tar.NewWriter(w)
		if err := write(files); err != nil {
			return err
		}
		return files.Flush() // closing would end the tar before the journal
	})
	p.files = append(p.files, packed...)
	return err
}

// AddPatch appends to the patch all that write writes, or nothing.
func (p *Packer) AddPatch(write func(io.Writer) error) error {
	var size byteCount
	packed, err := p.take(func(w io.Writer) error { return write(io.MultiWriter(w, &size)) })
	if err == nil {
		p.patch, p.patchSize = append(p.patch, packed...), p.patchSize+int64(size)
	}
	return err
}

// Full reports whether not even the smallest file could be added.
func (p *Packer) Full() bool {
	const smallestMember = 64
	return p.room < smallestMember
}

func (p *Packer) take(write func(io.Writer) error) ([]byte, error) {
	packed := &boundedBuffer{limit: p.room}
	p.compressor.Reset(packed)
	if err := write(p.compressor); err != nil {
		return nil, err
	}
	if err := p.compressor.Close(); err != nil {
		return nil, err
	}
	p.room -= packed.buffer.Len()
	return packed.buffer.Bytes(), nil
}

// Bytes returns what was added, the patch first.
func (p *Packer) Bytes() ([]byte, error) {
	if p.patchSize == 0 {
		return p.files, nil
	}
	header, headerErr := member(patchFrame, func(w io.Writer) error {
		return tar.NewWriter(w).WriteHeader(&tar.Header{Name: PatchName, Mode: 0o644, Size: p.patchSize, ModTime: time.Now().Truncate(time.Second)})
	})
	padding, paddingErr := member(patchFrame-len(header), func(w io.Writer) error {
		_, err := w.Write(make([]byte, (blockSize-p.patchSize%blockSize)%blockSize))
		return err
	})
	return slices.Concat(header, p.patch, padding, p.files), errors.Join(headerErr, paddingErr)
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

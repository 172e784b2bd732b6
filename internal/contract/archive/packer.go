package archive

import (
	"archive/tar"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

// patchOverhead is reserved for the patch's tar header and padding, compressed.
const patchOverhead = 512

// packerLevel compresses about as well as the standard library's default does, in two thirds of the time.
const packerLevel = 7

// Packer builds the part of an archive before the journal, a few files at a time, up to a compressed size. An addition that
// does not fit changes nothing, so that something smaller may still be added.
type Packer struct {
	remaining  int
	compressor *gzip.Writer
	// patch and files are gzip members. patchSize is the size of the patch before compression.
	patch, files []byte
	patchSize    int64
}

// NewPacker returns a Packer whose Bytes are at most limit.
func NewPacker(limit int) *Packer {
	compressor, _ := gzip.NewWriterLevel(io.Discard, packerLevel) // The level is valid.
	return &Packer{remaining: limit - patchOverhead, compressor: compressor}
}

// AddFiles adds all the files that write adds, or none. If they do not fit, the error wraps ErrTooLarge.
func (p *Packer) AddFiles(write func(*tar.Writer) error) error {
	packed, err := p.compressIfFits(func(w io.Writer) error {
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
	packed, err := p.compressIfFits(func(w io.Writer) error { return write(io.MultiWriter(w, &size)) })
	if err == nil {
		p.patch, p.patchSize = append(p.patch, packed...), p.patchSize+int64(size)
	}
	return err
}

// Full reports whether not even the smallest file could be added.
func (p *Packer) Full() bool {
	const smallestMember = 64
	return p.remaining < smallestMember
}

func (p *Packer) compressIfFits(write func(io.Writer) error) ([]byte, error) {
	packed := &boundedBuffer{limit: p.remaining}
	p.compressor.Reset(packed)
	if err := write(p.compressor); err != nil {
		return nil, err
	}
	if err := p.compressor.Close(); err != nil {
		return nil, err
	}
	p.remaining -= packed.buffer.Len()
	return packed.buffer.Bytes(), nil
}

// Bytes returns what was added, the patch first.
func (p *Packer) Bytes() ([]byte, error) {
	if p.patchSize == 0 {
		return p.files, nil
	}
	header, headerErr := gzipMember(patchOverhead, func(w io.Writer) error {
		return tar.NewWriter(w).WriteHeader(&tar.Header{Name: PatchName, Mode: 0o644, Size: p.patchSize, ModTime: time.Now().Truncate(time.Second)})
	})
	padding, paddingErr := gzipMember(patchOverhead-len(header), func(w io.Writer) error {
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

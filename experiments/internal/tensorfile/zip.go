package tensorfile

import (
	"archive/zip"
	"bufio"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

func identifyZip(f *stableFile) (*format, error) {
	members, err := zipMembers(f)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is a zip archive that cannot be opened: %w. %s", f.path, err, plainRemedy)
	case slices.ContainsFunc(members, isTorchPickle):
		return torchFormat, nil
	case len(members) == 0 || slices.ContainsFunc(members, isNPY):
		return npzFormat, nil
	}
	return nil, fmt.Errorf("%s is a zip archive with neither .npy arrays nor a PyTorch checkpoint: unpack it. %s",
		f.path, plainRemedy)
}

// A member is a file in a zip archive.
type member struct {
	*zip.File
	archive *stableFile
}

func zipMembers(f *stableFile) (members []member, err error) {
	archive, err := zip.NewReader(f, f.info.Size())
	if errors.Is(err, zip.ErrInsecurePath) { // nothing is written under a member's name
		err = nil
	}
	if err != nil && filepath.Ext(f.path) == ".distcp" || err == nil && len(archive.File) > 0 && !fillsFile(archive, f) {
		return nil, errors.New("it is several archives end to end, as a .distcp file of a distributed checkpoint is; " +
			"convert that with 'python -m torch.distributed.checkpoint.format_utils dcp_to_torch'")
	} else if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged (%s); %s", err.Error(), fetchAgain)
	}
	if len(archive.File) > maxTensors {
		return nil, errTooManyTensors
	}
	var unpacked uint64
	for _, file := range archive.File {
		switch {
		case file.Flags&1 != 0:
			return nil, errors.New("it is encrypted; unpack it")
		case file.Method == zip.Deflate:
			unpacked += min(file.UncompressedSize64, maxUnpackedBytes+1)
		case file.Method != zip.Store:
			return nil,
				fmt.Errorf("it uses compression method %d, and flipwatt knows only deflate; unpack it", file.Method)
		case file.CompressedSize64 != file.UncompressedSize64:
			return nil, fmt.Errorf("it gives two sizes for %q; %s", file.Name, fetchAgain)
		}
		members = append(members, member{file, f})
	}
	if unpacked > maxUnpackedBytes {
		return nil, fmt.Errorf("it unpacks to more than the limit of %d GiB; save it without compression",
			maxUnpackedBytes>>30)
	}
	return members, nil
}

// fillsFile reports that an archive's members reach from the start of the file to its directory. A zip reader sees only
// one of several archives.
func fillsFile(archive *zip.Reader, f *stableFile) bool {
	var header [30]byte // which ends in the lengths of the name and of the extra field
	_, _ = f.ReadAt(header[:], 0)
	first := len(header) + int(binary.LittleEndian.Uint16(header[26:])) + int(binary.LittleEndian.Uint16(header[28:]))
	const entryBytes, mostOtherBytes = 46, 24 + 56 + 20 + 22 // a data descriptor, and the three records at the end
	last := f.info.Size() - int64(mostOtherBytes+len(archive.Comment))
	for _, file := range archive.File {
		last -= int64(entryBytes + len(file.Name) + len(file.Extra) + len(file.Comment))
	}
	var starts, ends bool
	for i := 0; i < len(archive.File) && (!starts || !ends); i++ {
		file := archive.File[(i+len(archive.File)-1)%len(archive.File)] // the last and the first come first
		offset, err := file.DataOffset()
		if err != nil {
			return true // damage is reported when the member is read
		}
		starts, ends = starts || offset == int64(first), ends || offset+int64(file.CompressedSize64) >= last
	}
	return starts && ends
}

// packed gives the member's bytes as they lie in the archive.
func (m member) packed() (opener, error) {
	offset, err := m.DataOffset()
	if err == nil {
		err = within(m.Name, uint64(offset), m.CompressedSize64, m.archive.size())
	}
	return m.archive.section(uint64(offset), m.CompressedSize64), err
}

// stream unpacks the member from its start, and checks its checksum with the last byte. zip.File.Open would do that
// too, but not through the checks of a stableFile.
func (m member) stream(ctx context.Context) (io.Reader, error) {
	open, err := m.packed()
	if err != nil {
		return nil, err
	}
	var r io.Reader = io.NewSectionReader(readerAt(open(ctx)), 0, int64(m.CompressedSize64))
	if m.Method == zip.Deflate {
		r = flate.NewReader(bufio.NewReader(r))
	}
	return &checkedMember{member: m, r: r, left: m.UncompressedSize64}, nil
}

// section is a tensor's Open for a range inside the unpacked member.
func (m member) section(start uint64) opener {
	return func(ctx context.Context) tensor.Reader {
		read := tensor.Rewinding(m.UncompressedSize64, func() (io.Reader, error) { return m.stream(ctx) })
		return func(p []byte, offset uint64) error { return read(p, start+offset) }
	}
}

func (m member) verify(ctx context.Context) error {
	r, err := m.stream(ctx)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return err
}

type checkedMember struct {
	member
	r    io.Reader
	left uint64
	sum  uint32
}

func (c *checkedMember) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.r.Read(p[:min(uint64(len(p)), c.left)])
	c.left, c.sum = c.left-uint64(n), crc32.Update(c.sum, crc32.IEEETable, p[:n])
	var corrupt flate.CorruptInputError
	switch {
	case c.left == 0 && (c.sum == c.CRC32 || c.CRC32 == 0): // torch.save can be told to leave the checksums out
		return n, nil
	case c.left == 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &corrupt):
		return 0, results.BadInput.Errorf("%q in %s is damaged; %s", c.Name, c.archive.path, fetchAgain)
	}
	return n, err
}

func isNPY(m member) bool {
	return strings.HasSuffix(strings.ToLower(m.Name), ".npy") && !strings.HasPrefix(m.Name, "__MACOSX/")
}

// readNPZ takes the arrays of numpy.savez and savez_compressed. Other members are no arrays, and are left out.
func readNPZ(f *stableFile) (entries []entry, err error) {
	members, err := zipMembers(f)
	for _, m := range members {
		if !isNPY(m) {
			continue
		}
		r, err := m.stream(context.Background())
		if err != nil {
			return nil, err
		}
		name := m.Name[:len(m.Name)-len(".npy")]
		t, err := readArray(name, r, m.UncompressedSize64, func(start, _ uint64) opener { return m.section(start) })
		if errors.Is(err, errObjects) {
			err = fmt.Errorf("%s has the array %q, which +only:GLOB can leave out: %w", f.path, name, err)
			entries = append(entries, entry{Tensor: tensor.Tensor{Name: name}, err: err})
			continue
		} else if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
		entries = append(entries, entry{Tensor: t, verify: m.verify})
	}
	return entries, err
}

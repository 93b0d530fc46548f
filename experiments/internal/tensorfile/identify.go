package tensorfile

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A format is a kind of file that holds tensors.
type format struct {
	name string
	read func(*stableFile) ([]entry, error)
	// extensions promise the format, so that a file with one is never taken as plain bytes unasked.
	extensions []string
}

var (
	npyFormat         = &format{".npy", readNPY, []string{".npy"}}
	npzFormat         = &format{".npz", readNPZ, []string{".npz"}}
	safetensorsFormat = &format{"safetensors", readSafetensors, []string{".safetensors"}}
	ggufFormat        = &format{"GGUF", readGGUF, []string{".gguf"}}
	torchFormat       = &format{"PyTorch checkpoint", readTorch, []string{".pt", ".pth", ".ckpt"}}
	legacyFormat      = &format{"PyTorch checkpoint", readLegacyTorch, nil}

	formats = []*format{npyFormat, npzFormat, safetensorsFormat, ggufFormat, torchFormat}
)

// FirstFormats are those that runs of format version 1 could read. They took any other file as plain bytes.
var FirstFormats = []string{npyFormat.name, safetensorsFormat.name}

const (
	unpackIt   = " archive, which flipwatt does not open: unpack it"
	convertIt  = ", which flipwatt does not open: save its arrays as safetensors or .npz"
	notTheData = " pointer, and not the data that it stands for: fetch that with "
)

// impostors are files whose bytes are not the data that their user has in mind.
var impostors = []struct {
	offset      int
	magic, what string
}{
	{0, "version https://git-lfs", "a Git LFS" + notTheData + "'git lfs pull'"},
	{0, "version https://hawser", "a Git LFS" + notTheData + "'git lfs pull'"},
	{0, "/annex/objects/", "a git-annex" + notTheData + "'git annex get'"},
	{0, "outs:\n- ", "a DVC" + notTheData + "'dvc pull'"},
	{0, "\x1f\x8b\x08", "a gzip" + unpackIt},
	{4, "1AY&SY", "a bzip2" + unpackIt},
	{0, "\xfd7zXZ\x00", "an xz" + unpackIt},
	{0, "\x28\xb5\x2f\xfd", "a Zstandard" + unpackIt},
	{0, "\x04\x22\x4d\x18", "an LZ4" + unpackIt},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z" + unpackIt},
	{0, "Rar!\x1a\x07", "a RAR" + unpackIt},
	{257, "ustar", "a tar" + unpackIt},
	{0, "\x89HDF\r\n\x1a\n", "an HDF5 file" + convertIt},
	{0, "PAR1\x15", "a Parquet file" + convertIt},
	{0, "\x80\x04\x95", "a pickle" + convertIt},
	{0, "\x80\x05\x95", "a pickle" + convertIt},
	{4, "TFL3", "a TensorFlow Lite model" + convertIt},
}

// impostorExtensions name those that have no signature.
var impostorExtensions = map[string]string{
	".pkl": "a pickle", ".pickle": "a pickle", ".joblib": "a pickle", ".onnx": "an ONNX model",
	".msgpack": "a MessagePack file",
}

const byteOrderMark = "\uFEFF"

var (
	webPage    = regexp.MustCompile(`(?i)^\s*<(!doctype html|html|\?xml)`)
	jsonObject = regexp.MustCompile(`^\{\s*"`)
)

// identify goes by a file's first bytes, and then by its name. It returns nil for plain bytes.
func identify(f *stableFile) (*format, error) {
	first := make([]byte, min(f.size(), 512))
	if _, err := f.ReadAt(first, 0); err != nil {
		return nil, err
	}
	start, extension := string(first), strings.ToLower(filepath.Ext(f.path))
	refuse := func(what string) (*format, error) { return nil, fmt.Errorf("%s is %s. %s", f.path, what, plainRemedy) }
	text := strings.TrimPrefix(start, byteOrderMark)
	switch {
	case strings.HasPrefix(start, npyMagic):
		return npyFormat, nil
	case strings.HasPrefix(start, ggufMagic):
		return ggufFormat, nil
	case len(start) > 10 && binary.LittleEndian.Uint64(first) <= maxHeaderBytes && jsonObject.MatchString(start[8:]):
		return safetensorsFormat, nil
	case strings.HasPrefix(start, "\x80") && strings.Contains(start[:min(len(start), 32)], legacyMagic):
		return legacyFormat, nil
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "PK\x05\x06"):
		return identifyZip(f)
	case webPage.MatchString(text) && (extension == ".bin" || promisedBy(extension) != nil):
		return refuse("a web page, as a download that failed leaves: download the file itself")
	case impostorExtensions[extension] != "":
		return refuse(impostorExtensions[extension] + convertIt)
	}
	for _, i := range impostors {
		if strings.HasPrefix(text[min(i.offset, len(text)):], i.magic) {
			return refuse(i.what)
		}
	}
	return promisedBy(extension), nil
}

func promisedBy(extension string) *format {
	for _, format := range formats {
		if slices.Contains(format.extensions, extension) {
			return format
		}
	}
	return nil
}

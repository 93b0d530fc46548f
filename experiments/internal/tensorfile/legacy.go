package tensorfile

import (
	"cmp"
	"encoding/binary"
	"io"
)

// legacyMagic is the pickle of the number that PyTorch before 1.6 starts a checkpoint with, after its protocol.
const legacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

// readLegacyTorch takes five pickles: the magic number, a version, facts about the host, the object and the keys of
// its storages. The storages follow in that order, each after its number of elements.
func readLegacyTorch(f *stableFile) ([]entry, error) {
	header, err := io.ReadAll(io.LimitReader(f.stream(), maxHeaderBytes))
	if err != nil {
		return nil, err
	}
	u := &unpickler{data: header}
	var pickles [5]any
	for i := range pickles {
		if pickles[i], err = u.next(); err != nil {
			return nil, err
		}
	}
	itemBytes := map[any]uint64{}
	for _, p := range u.persistents {
		if id := itemsOf(p.id); len(id) > 2 && id[0] == "storage" {
			itemBytes[id[2]] = torchTypeOf(id[1]).bytes
		}
	}
	storages, offset := map[string]storage{}, uint64(len(header)-len(u.data))
	for _, item := range itemsOf(pickles[4]) {
		key, _ := item.(string)
		var count [8]byte
		if _, err := f.ReadAt(count[:], int64(offset)); err != nil {
			return nil, err
		}
		bytes, err := product(binary.LittleEndian.Uint64(count[:]), itemBytes[key])
		if offset += 8; err == nil {
			err = within(key, offset, bytes, f.size())
		}
		if err != nil || itemBytes[key] == 0 {
			return nil, cmp.Or(err, errPickle)
		}
		storages[key], offset = storage{open: f.section(offset, bytes), bytes: bytes}, offset+bytes
	}
	return findTensors(f, pickles[3], u.persistents, func(key string) (storage, error) {
		if s, ok := storages[key]; ok {
			return s, nil
		}
		return storage{}, errPickle
	})
}

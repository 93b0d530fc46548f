"""Writes the files in this folder with the formats' own writers, and in expected.txt what each must give.

Run it here, with numpy, torch, safetensors and gguf installed. The committed files are from NumPy 2.5.4,
PyTorch 2.13.0 and safetensors 0.8.0. A line is: file, tensor, type, elements, and the first 16 digits of the SHA-256
of its bytes. The lines of a file are in order of name.
"""
import argparse
import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors.torch
import torch

TYPES = {
    "float64": "fp64", "float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "complex64": "fp32",
    "complex128": "fp64", "float8_e4m3fn": "fp8", "float8_e5m2": "e5m2", "float8_e4m3fnuz": "e4m3fnuz",
    "float8_e5m2fnuz": "e5m2fnuz", "float8_e8m0fnu": "F8_E8M0", "float4_e2m1fn_x2": "fp4", "qint8": "int8",
    "datetime64[ns]": "int64",
}
rng = np.random.default_rng(1)
torch.manual_seed(1)
lines: list[tuple[str, str, str]] = []


def expect(file: str, name: str, dtype: str, elements: int, data: bytes) -> None:
    lines.append((file, name, f"{TYPES.get(dtype, dtype)}\t{elements}\t{hashlib.sha256(data).hexdigest()[:16]}"))


def expect_array(file: str, name: str, a: Any, dtype: str = "") -> None:
    expect(file, name, dtype or a.dtype.name, a.size, a.astype(a.dtype.newbyteorder("<")).tobytes("A"))


def expect_tensor(file: str, name: str, t: torch.Tensor) -> None:
    dtype = str(t.dtype).removeprefix("torch.")
    data = (t.int_repr() if t.is_quantized else t.detach()).contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
    expect(file, name, dtype, t.numel() * (2 if dtype.endswith("x2") else 1), data)


def noise(dtype: str) -> torch.Tensor:
    data = torch.from_numpy(rng.integers(0, 2 if dtype == "bool" else 256, (2, 16), dtype=np.uint8))
    return data.view(getattr(torch, dtype))


def numpy_files() -> None:
    for version in (1, 2, 3):
        a = rng.normal(size=(3, 5)).astype("f4")
        with open(f"version{version}.npy", "wb") as f:
            np.lib.format.write_array(f, a, version=(version, 0))
        expect_array(f"version{version}.npy", f"version{version}", a)
    arrays = {code.strip("<"): rng.integers(0, 99, 6).astype(code) for code in
              "? i1 <i2 <i4 <i8 u1 <u2 <u4 <u8 <f2 <f4 <f8 <c8 <c16 >f2 >i4 >f8 >c8 <M8[ns]".split()}
    arrays |= {"scalar": np.array(2.5), "in/fortran": np.asfortranarray(rng.normal(size=(2, 3)))}
    record = np.dtype([("größe", "<f4", (2,)), (("it's \"a\" title", "b"), [("c", "u1"), ("d", "<i8")])], align=True)
    opaque = {"records": np.frombuffer(bytes(3 * record.itemsize), record), "text": np.array(["ab", "c"]),
              "NumPy's S3": np.array([b"abc"]), "NumPy's V2": np.frombuffer(b"abcdef", "V2")}
    for file, save in (("stored.npz", np.savez), ("compressed.npz", np.savez_compressed)):
        save(file, empty=np.zeros((0, 3)), **arrays, **opaque)
        for name, array in arrays.items():
            expect_array(file, name, array)
        for name, array in opaque.items():
            expect_array(file, name, array, name)
    np.save("objects.npy", np.array([{}], dtype=object))


def typed_files() -> None:
    names = """float64 float32 float16 bfloat16 complex64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz
        float8_e8m0fnu float4_e2m1fn_x2 int64 int32 int16 int8 uint64 uint32 uint16 uint8 bool"""
    tensors = {name: noise(name) for name in names.split()}
    safetensors.torch.save_file(tensors | {"empty": torch.zeros(0)}, "types.safetensors", metadata={"format": "pt"})
    torch.save(tensors | {"empty": torch.zeros(0)}, "types.pt")
    for file in ("types.safetensors", "types.pt"):
        for name, t in tensors.items():
            expect_tensor(file, name, t)


class Payload:
    """Unpickling one makes a file."""

    def __reduce__(self) -> tuple[Any, ...]:
        return open, ("executed", "w")


def torch_files() -> None:
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    torch.save(model, "module.pth")
    for name, t in model.state_dict().items():
        expect_tensor("module.pth", name, t)

    base, tagged = torch.randn(4, 6), torch.randn(2)
    tagged.note = "has an attribute"  # type: ignore[attr-defined]
    views = {"base": base, "rows": base[1:3], "columns": base[:, 1:6:2], "block": base[1:, 2:5], "tagged": tagged,
             "quantised": torch.quantize_per_tensor(torch.randn(5), 0.1, 0, torch.qint8)}
    turned, repeated, state = torch.randn(2, 3), torch.randn(3), torch.randn(3)
    training = {"model": views | {"tied": base, "turned": turned.T, "repeated": repeated.expand(4, 3)},
                "optimizer": {0: [None, state]}, "step": 2**70, "lr": 0.1, "random": np.arange(3), "tags": {b"a"},
                "args": argparse.Namespace(depth=2), "payload": Payload()}
    for file, protocol in (("training.ckpt", 2), ("protocol5.bin", 5)):
        torch.save(training, file, pickle_protocol=protocol)
        for name, t in (views | {"turned": turned, "repeated": repeated}).items():
            expect_tensor(file, "model." + name, t)
        expect_tensor(file, "optimizer.0.1", state)

    torch.save(base, "alone.pt")
    expect_tensor("alone.pt", "alone", base)
    with zipfile.ZipFile("alone.pt") as old, zipfile.ZipFile("deflated.pt", "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, old.read(member))
    expect_tensor("deflated.pt", "deflated", base)
    torch.save(base, "legacy.pt", _use_new_zipfile_serialization=False)


def sharded_files() -> None:
    for folder, stem, extension, save in (("sharded", "model", "safetensors", safetensors.torch.save_file),
                                          ("sharded-torch", "pytorch_model", "bin", torch.save)):
        Path(folder).mkdir(exist_ok=True)
        index, shard_of = f"{folder}/{stem}.{extension}.index.json", {}
        for i, (name, t) in enumerate({"a": noise("bfloat16"), "b": noise("float32")}.items()):
            shard_of[name] = f"{stem}-{i + 1:05}-of-00002.{extension}"
            save({name: t}, f"{folder}/{shard_of[name]}")
            expect_tensor(folder, name, t)
            expect_tensor(index, name, t)
        Path(index).write_text(json.dumps({"metadata": {"total_size": 64}, "weight_map": shard_of}, indent=2))


def gguf_files() -> None:
    Path("split").mkdir(exist_ok=True)
    kinds = [kind for kind in gguf.GGMLQuantizationType if kind.name != "Q8_1"]  # which no file holds
    for file, path, chosen, split in (("types.gguf", "types.gguf", kinds, 0), ("split", "split/m.gguf", kinds[:3], 2)):
        writer = gguf.GGUFWriter(path, "llama", split_max_tensors=split)
        if not split:
            writer.add_custom_alignment(64)
        writer.add_token_list(["a", "bc"])
        writer.add_token_scores([0.5, 1.0])
        writer.add_array("nested", [[1, 2], [3]])
        for kind in chosen:
            weights, size = gguf.GGML_QUANT_SIZES[kind]
            data = rng.integers(0, 256, (2, size), dtype=np.uint8)
            writer.add_tensor(kind.name, data, raw_dtype=kind)
            plain = kind.name.lower().replace("i", "int").replace("f", "fp").replace("bfp", "bf")
            expect(file, kind.name, plain if weights == 1 else kind.name + " blocks", 2 * weights, data.tobytes())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


numpy_files()
typed_files()
torch_files()
sharded_files()
gguf_files()
Path("expected.txt").write_text("".join("\t".join(line) + "\n" for line in sorted(lines)))

"""Writes the files in this folder with the formats' own writers, and in expected.txt what each must give.

Run it here, with numpy, torch, safetensors, ml_dtypes and gguf installed. The committed files are from NumPy 2.5.4,
PyTorch 2.13.0 and safetensors 0.8.0. A line is: file, tensor, type, elements, and the first 16 digits of the SHA-256
of its bytes. The lines of a file are in order of name.
"""
import argparse
import hashlib
import json
import struct
import zipfile
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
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
    if t.is_quantized:
        data += struct.pack("<dq", t.q_scale(), t.q_zero_point())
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
    fused, flat = torch.randn(4, 6), torch.randn(12)
    views = {"base": base, "left": fused[:, :2], "right": fused[:, 2:], "columns": torch.randn(4, 6)[:, 1:6:2],
             "block": torch.randn(4, 6)[1:, 2:5], "tagged": tagged,
             "quantised": torch.quantize_per_tensor(torch.randn(5), 0.1, 0, torch.qint8)}
    turned, repeated, state = torch.randn(2, 3), torch.randn(3), torch.randn(3)
    training = {"model": views | {"tied": base, "turned": turned.T, "repeated": repeated.expand(4, 3),
                                  "rows": base[1:3], "corner": base[1:, 2:5], "early": flat[:8], "late": flat[6:]},
                "optimizer": {0: [None, state]}, "step": 2**70, "lr": 0.1, "random": np.arange(3), "tags": {b"a"},
                "args": argparse.Namespace(depth=2), "payload": Payload()}
    for file, protocol in (("training.ckpt", 2), ("protocol5.bin", 5)):
        torch.save(training, file, pickle_protocol=protocol)
        for name, t in (views | {"turned": turned, "repeated": repeated, "early": flat}).items():
            expect_tensor(file, "model." + name, t)
        expect_tensor(file, "optimizer.0.1", state)

    torch.save(base, "alone.pt")
    expect_tensor("alone.pt", "alone", base)
    with zipfile.ZipFile("alone.pt") as old, zipfile.ZipFile("deflated.pt", "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, old.read(member))
    expect_tensor("deflated.pt", "deflated", base)
    torch.save(model, "legacy.pt", _use_new_zipfile_serialization=False)
    for name, t in model.state_dict().items():
        expect_tensor("legacy.pt", name, t)


class Wrapped(torch.Tensor):
    """Keeps its data in attributes, as DTensor and torchao's weights do."""

    qdata: torch.Tensor
    scale: torch.Tensor

    @classmethod
    def __torch_dispatch__(cls, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


def wrapped(qdata: torch.Tensor) -> Wrapped:
    t: Any = torch.Tensor._make_wrapper_subclass(Wrapped, (8, 16), dtype=torch.bfloat16)
    t.scale, t.qdata = torch.ones(8, 1), qdata
    return t  # type: ignore[no-any-return]


def quantised_files() -> None:
    """One layer of 8 x 64 weights in each format. Where its values can be read, values.safetensors has them."""
    def random(dtype: str, *shape: int, below: int = 256) -> torch.Tensor:
        kind = getattr(torch, dtype)
        return torch.from_numpy(rng.integers(0, below, (*shape[:-1], shape[-1] * kind.itemsize), dtype=np.uint8)).view(kind)

    def spread(scales: torch.Tensor, height: int, width: int) -> torch.Tensor:
        return scales.double().repeat_interleave(height, 0).repeat_interleave(width, 1)[:8, :64]

    nibbles, fp8, int8 = random("uint8", 8, 32), random("float8_e4m3fn", 8, 64, below=127), random("int8", 8, 64)
    fp4 = torch.from_numpy(torch.stack([nibbles & 15, nibbles >> 4], 2).numpy().view(ml_dtypes.float4_e2m1fn).astype("f8"))
    fp4 = fp4.reshape(8, 64)
    exponents, small, rows = random("uint8", 8, 2, below=9) + 120, random("float8_e4m3fn", 8, 4, below=127), torch.rand(8, 1)
    blocks, half = torch.rand(3, 2), torch.rand(2, 8).half()
    layers: dict[str, tuple[dict[str, torch.Tensor], torch.Tensor | None]] = {
        "gptq": ({"qweight": random("int32", 8, 8), "qzeros": random("int32", 2, 1), "scales": half,
                  "g_idx": torch.arange(64, dtype=torch.int32) // 32}, None),
        "gptq8": ({"qweight": random("int32", 16, 8), "qzeros": random("int32", 2, 2), "scales": half}, None),
        "awq": ({"qweight": random("int32", 64, 1), "qzeros": random("int32", 2, 1), "scales": half}, None),
        "w4a16": ({"weight_packed": random("int32", 8, 8), "weight_scale": rows, "weight_shape": torch.tensor([8, 64])}, None),
        "nf4": ({"weight": nibbles.reshape(256, 1), "weight.absmax": rows[:, 0], "weight.quant_map": torch.rand(16)}, None),
        "mxfp4": ({"blocks": nibbles.reshape(8, 2, 16), "scales": exponents}, fp4 * spread(2.0 ** (exponents.int() - 127), 1, 32)),
        "nvfp4": ({"weight": nibbles, "weight_scale": small, "weight_scale_2": torch.tensor(0.25), "input_scale": torch.tensor(3.0)},
                  fp4 * spread(small, 1, 16) / 4),
        "nvfp4-packed": ({"weight_packed": nibbles, "weight_scale": small, "weight_global_scale": torch.tensor([8.0])},
                         fp4 * spread(small, 1, 16) / 8),
        "fp8-tensor": ({"weight": fp8, "weight_scale": torch.tensor(0.5)}, fp8.double() / 2),
        "fp8-rows": ({"weight": fp8, "weight_scale": rows}, fp8.double() * rows),
        "fp8-blocks": ({"weight": fp8, "weight_scale_inv": blocks[:2]}, fp8.double() * spread(blocks[:2], 4, 32)),
        "int8": ({"weight": int8, "weight_scale": rows}, int8.double() * rows),
    }
    safetensors.torch.save_file({f"{name}.{part}": t.clone() for name, (parts, _) in layers.items() for part, t in parts.items()},
                                "quantised.safetensors")
    safetensors.torch.save_file({name: values for name, (_, values) in layers.items() if values is not None}, "values.safetensors")
    torch.save({"int8": wrapped(random("int8", 8, 16)), "int4": wrapped(random("int32", 8, 2))}, "wrapped.pt")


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
    kinds = [kind for kind in gguf.GGMLQuantizationType if kind.name != "Q8_1"]  # which a test writes itself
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


def unreadable_files() -> None:
    by_row = torch.quantize_per_channel(torch.ones(2, 4), torch.ones(2), torch.zeros(2, dtype=torch.long), 0, torch.qint8)
    torch.save({"w": by_row, "meta": torch.empty(4, device="meta"), "array": np.ones(4)}, "unread.pt")


def composite_files() -> None:
    """Each tensor stands for the same 24 weights, of which 6 are not zero."""
    dense = torch.tensor([[0, 1.5, 0, 0, 0, -2], [0, 0, 0, 0.5, 0, 0]]).repeat(2, 1)
    coo, scaled = dense.to_sparse(), torch.quantize_per_tensor(dense, 0.25, 0, torch.qint8)
    torch.save({"dense": dense, "scaled": scaled, "shifted": torch.quantize_per_tensor(dense, 0.25, 128, torch.quint8),
                "coo": coo, "tied": coo.detach(), "csr": torch.nn.Parameter(dense.to_sparse_csr()),
                "bsr": dense.to_sparse_bsr((2, 2))}, "composite.pt")
    torch.save({"top": scaled[:3], "bottom": scaled[2:]}, "overlapping.pt")


numpy_files()
typed_files()
torch_files()
sharded_files()
gguf_files()
quantised_files()
unreadable_files()
composite_files()
Path("expected.txt").write_text("".join("\t".join(line) + "\n" for line in sorted(lines)))

"""Writes numbers.safetensors, and in expected.txt what NumPy, PyTorch and ml_dtypes make of it under each transform.

Run it here. The committed files are from NumPy 2.5.4, PyTorch 2.13.0, ml_dtypes 0.5.4 and safetensors 0.8.0.
A line is a tensor, a transform, and the first 16 digits of the SHA-256 of the result. A tensor named every-TYPE is
not stored: it holds each code of that type but the NaNs, in rising order of code.
"""
import hashlib
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

FLOATS = {"fp64": torch.float64, "fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16,
          "fp8": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2, "e4m3fnuz": torch.float8_e4m3fnuz,
          "e5m2fnuz": torch.float8_e5m2fnuz}
INTEGERS = {"int8": torch.int8, "int16": torch.int16, "int32": torch.int32, "int64": torch.int64}


def codes(t: Tensor) -> Tensor:
    return t.view(INTEGERS[f"int{8 * t.element_size()}"])


def nibbles(t: Tensor) -> Tensor:
    low = torch.nn.functional.pad(t.to(torch.int64) & 15, (0, len(t) % 2))
    return (low[0::2] | low[1::2] << 4).to(torch.uint8)


def cast(t: Tensor, to: str) -> Tensor:
    if to == "fp4":  # to which PyTorch has no conversion
        return nibbles(torch.from_numpy(t.double().numpy().astype(ml_dtypes.float4_e2m1fn).view(np.uint8)))
    if to in FLOATS:
        return t.to(FLOATS[to])
    if to == "int4":
        return nibbles(t.double().round().clamp(-8, 7))
    dtype = INTEGERS.get(to, torch.uint8)
    return t.double().round().clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


def quant(t: Tensor, limit: int, group: int) -> Tensor:
    steps = torch.cat([(g * limit / g.abs().max()).nan_to_num(0).round() for g in t.double().split(group)])
    return nibbles(steps) if limit == 7 else steps.to(torch.int8)


def scaled(t: Tensor, scheme: str) -> Tensor:
    """The codes and then the scales, as torchao and TensorRT Model Optimizer compute them."""
    group = {"fp8": 100, "mxfp4": 32, "nvfp4": 16}[scheme]
    x = t.float()
    largest = torch.stack([g.abs().max() for g in x.split(group)])
    if scheme == "fp8":
        stored = [largest / 448]
        scales = stored[0]
    elif scheme == "mxfp4":
        exponents = (largest.log2().floor() - 2).clamp(-127, 127)
        stored, scales = [(exponents + 127).to(torch.uint8)], 2**exponents
    else:
        overall = largest.max() / (6 * 448)
        stored = [(largest / 6 / overall).to(torch.float8_e4m3fn), overall]
        scales = stored[0].float() * overall
    quotients = x / scales.repeat_interleave(group)[:len(x)]
    parts = [cast(quotients.clamp(-448, 448), "fp8" if scheme == "fp8" else "fp4"), *stored]
    return torch.cat([part.reshape(-1).view(torch.uint8) for part in parts])


def rounded(t: Tensor, bits: int) -> Tensor:
    info = ml_dtypes.finfo(str(t.dtype).removeprefix("torch."))
    x = t.double()
    step = torch.ldexp(torch.ones_like(x), (x.frexp().exponent - 1).clamp(min=info.minexp) - info.nmant + bits)
    nearest = (x / step).round() * step
    return torch.where(nearest.abs() > float(info.max), (x / step).trunc() * step, nearest).to(t.dtype)


def prune(t: Tensor, share: float) -> Tensor:
    return codes(t).index_fill(0, t.double().abs().argsort(stable=True)[:round(share * len(t))], 0)


def two_of_four(t: Tensor) -> Tensor:
    return torch.cat([prune(g, 0.5) if len(g) == 4 else codes(g) for g in t.split(4)])


def trunc(t: Tensor, bits: int) -> Tensor:
    mantissa = ml_dtypes.finfo(str(t.dtype).removeprefix("torch.")).nmant
    return codes(t) & -(1 << min(bits, mantissa))


def delta(t: Tensor) -> Tensor:
    wide = t.float() if t.is_floating_point() and t.element_size() == 1 else t
    return torch.cat([wide[:1], wide.diff()]).to(t.dtype)


TRANSFORMS: dict[str, Callable[[Tensor], Tensor]] = {
    "quant:int8": lambda t: quant(t, 127, 128), "quant:int4": lambda t: quant(t, 7, 128),
    "quant:int4:5": lambda t: quant(t, 7, 5), "prune:0.3": lambda t: prune(t, 0.3), "prune:1": lambda t: prune(t, 1),
    "prune:2of4": two_of_four, "delta": delta, "invert": lambda t: ~codes(t),
    "planes": lambda t: t.view(torch.uint8).reshape(len(t), -1).T,
    "xor": lambda t: codes(t) ^ torch.nn.functional.pad(codes(t)[:-1], (1, 0)),
    "sort": lambda t: codes(t)[np.lexsort((~t.double().signbit(), t.double()))],
    "prune:0.5+quant:int4": lambda t: quant(prune(t, 0.5).view(t.dtype), 7, 128),
}
lines = []


def expect(name: str, transform: str, result: Tensor) -> None:
    data = result.contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
    lines.append(f"{name} +{transform} {hashlib.sha256(data).hexdigest()[:16]}\n")


torch.manual_seed(1)
values = torch.randn(263, dtype=torch.float64) * 3
values[20:30], values[40:44] = 0, torch.tensor([1.5, -1.5, 1.5, -1.5])
tensors = {name: values.to(dtype) for name, dtype in FLOATS.items()}
tensors |= {name: (values * 9).to(dtype) << torch.iinfo(dtype).bits - 8 for name, dtype in INTEGERS.items()}
safetensors.torch.save_file(tensors, "numbers.safetensors")
for name, stored in tensors.items():
    for transform, apply in TRANSFORMS.items():
        expect(name, transform, apply(stored))
    for bits in (1, 5) if name in FLOATS else ():
        expect(name, f"trunc:{bits}", trunc(stored, bits))
    for scheme in ("fp8:100", "mxfp4", "nvfp4") if name in ("fp32", "fp16", "bf16", "fp8") else ():
        expect(name, "quant:" + scheme, scaled(stored, scheme.split(":")[0]))

sources = {name: tensors[name] for name in ("fp64", "fp32", "int8")}
for name, dtype in FLOATS.items():
    if dtype.itemsize <= 2:
        every = torch.arange(256**dtype.itemsize).to(INTEGERS[f"int{8 * dtype.itemsize}"]).view(dtype)
        sources["every-" + name] = codes(every)[~every.double().isnan()].view(dtype)
for name, source in sources.items():
    for to in "fp64 fp32 fp16 bf16 fp8 e5m2 fp4 int32 int16 int8 int4 uint8".split():
        expect(name, "cast:" + to, cast(source, to))
    if source.is_floating_point():
        for bits in (1, 2, 4):
            if bits < ml_dtypes.finfo(str(source.dtype).removeprefix("torch.")).nmant:
                expect(name, f"round:{bits}", rounded(source, bits))
Path("expected.txt").write_text("".join(lines))

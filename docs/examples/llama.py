"""Made-up weights in the shapes of Llama 3 8B, and the PyTorch loop that the workload linear is held against.

    python3 llama.py save FOLDER [--layers N] [--values FILE]
    flipwatt measure --rounds 1 --temp off -- python3 llama.py loop FOLDER

The weights are normal values, with a scale for each row and column. With --values they are those of a bf16 safetensors
file, repeated. All 32 layers take 16 GB. It needs PyTorch, and for the loop a card that has fp8.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor

WIDTH, KEYS, HIDDEN, VOCABULARY = 4096, 1024, 14336, 128256
LAYER = {
    "self_attn.q_proj": (WIDTH, WIDTH), "self_attn.k_proj": (KEYS, WIDTH), "self_attn.v_proj": (KEYS, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH), "mlp.gate_proj": (HIDDEN, WIDTH), "mlp.up_proj": (HIDDEN, WIDTH),
    "mlp.down_proj": (WIDTH, HIDDEN),
}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def read(path: Path) -> Iterator[tuple[str, Tensor]]:
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            yield name, torch.frombuffer(bytearray(file.read(end - start)), dtype=torch.bfloat16).view(entry["shape"])


def write(path: Path, shapes: dict[str, tuple[int, int]], make: Callable[[int, int], Tensor]) -> None:
    header, end = {}, 0
    for name, (rows, columns) in shapes.items():
        start, end = end, end + 2 * rows * columns
        header[name + ".weight"] = {"dtype": "BF16", "shape": [rows, columns], "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for shape in shapes.values():
            file.write(make(*shape).bfloat16().cpu().view(torch.int16).numpy().data)


def save(folder: Path, layers: int, values: Path | None) -> None:
    torch.manual_seed(1)
    given = torch.cat([t.flatten() for _, t in read(values)]) if values else None

    def make(rows: int, columns: int) -> Tensor:
        if given is not None:
            return given.repeat(rows * columns // len(given) + 1)[: rows * columns]
        row, column = (torch.randn(shape, device=DEVICE).mul(0.25).exp() for shape in ((rows, 1), (1, columns)))
        return torch.randn(rows, columns, device=DEVICE).mul_(0.02 * row).mul_(column)

    words = VOCABULARY * layers // 32 // 128 * 128  # so that fewer layers keep the proportions
    shards = [{"model.embed_tokens": (words, WIDTH)}]
    shards += [{f"model.layers.{i}.{name}": shape for name, shape in LAYER.items()} for i in range(layers)]
    shards += [{"lm_head": (words, WIDTH)}]
    folder.mkdir(parents=True, exist_ok=True)
    for i, shapes in enumerate(shards):
        write(folder / f"model-{i + 1:05}-of-{len(shards):05}.safetensors", shapes, make)


def to_fp8(weights: Tensor) -> Tensor:
    return (weights.float() / (weights.abs().amax(1, keepdim=True).float() / 448)).to(torch.float8_e4m3fn)


def recorded(matrices: list[Tensor], tokens: int) -> Callable[[], None]:
    """One pass over the matrices, as a CUDA graph."""
    one, fp8 = torch.ones((), device=DEVICE), matrices[0].dtype != torch.bfloat16
    inputs = {k: torch.randn(tokens, k, device=DEVICE).to(matrices[0].dtype) for k in (WIDTH, HIDDEN)}

    def multiply() -> None:
        for w in matrices:
            if fp8:
                torch._scaled_mm(inputs[w.shape[1]], w.T, one, one, out_dtype=torch.bfloat16)
            else:
                torch.mm(inputs[w.shape[1]], w.T)

    multiply()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        multiply()

    def replay(kept: object = multiply) -> None:  # which keeps the graph's inputs alive
        graph.replay()

    return replay


def repeat(step: Callable[[], None], times: int) -> float:
    start = time.monotonic()
    for _ in range(times):
        step()
    torch.cuda.synchronize()
    return time.monotonic() - start


def loop(folder: Path) -> None:
    from phases import phase

    bf16 = [t.to(DEVICE) for path in sorted(folder.glob("*.safetensors")) for name, t in read(path) if "embed" not in name]
    for name, matrices in {"bf16": bf16, "fp8": [to_fp8(w) for w in bf16]}.items():
        for tokens, settle_s in ((32, 2), (4096, 8)):  # power swings for some seconds after it meets the limit
            step = recorded(matrices, tokens)
            each_s = repeat(step, 5) / 5
            repeat(step, round(settle_s / each_s))
            times = round(4 / each_s)
            with phase(f"{name}-{tokens}", times * tokens):
                repeat(step, times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["save", "loop"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--values", type=Path)
    args = parser.parse_args()
    if args.job == "save":
        save(args.folder, args.layers, args.values)
    else:
        loop(args.folder)

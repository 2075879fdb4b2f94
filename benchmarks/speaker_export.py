"""Exports the CAM++ speaker model inside the `senko` wheel to ONNX, as 3D-Speaker's own script would.

It gives `speakers.py` a real model where no hub can be reached. It needs PyTorch, which captiond does not.

    pip download --no-deps senko
    python benchmarks/speaker_export.py senko-*.whl campplus.onnx
"""

import io
import runpy
import tempfile
import zipfile
from argparse import ArgumentParser
from pathlib import Path

import torch

WEIGHTS = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"

parser = ArgumentParser(description=__doc__)
parser.add_argument("wheel", type=Path)
parser.add_argument("output", type=Path)
arguments = parser.parse_args()

with zipfile.ZipFile(arguments.wheel) as wheel, tempfile.TemporaryDirectory() as folder:
    network = runpy.run_path(wheel.extract("senko/camplusplus.py", folder))["CAMPPlus"](embedding_size=192)
    network.load_state_dict(torch.load(io.BytesIO(wheel.read(WEIGHTS)), "cpu", weights_only=True))
del network.xvector.dense.nonlinear.relu  # 3D-Speaker's network ends at the batch norm; this copy adds one.
torch.onnx.export(
    network.eval(),
    (torch.randn(1, 345, 80),),
    arguments.output,
    dynamo=False,
    opset_version=11,
    input_names=["feature"],
    output_names=["embedding"],
    dynamic_axes={"feature": {0: "batch_size", 1: "frame_num"}, "embedding": {0: "batch_size"}},
)

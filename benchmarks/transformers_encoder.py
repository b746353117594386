"""The baseline of the encoder benchmark: `transformers` on PyTorch, in float32 on one thread.

Usage: python transformers_encoder.py CHECKPOINT_DIRECTORY LAYER_COUNT WINDOWS.json OUTPUT.npz

It imports nothing of this project, so it can run in an environment of its own.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel


def main(directory: str, layer_count: int, windows_path: Path, output_path: Path) -> None:
    torch.set_num_threads(1)
    # One unpadded window for each call does the least arithmetic.
    windows = [torch.tensor([ids]) for ids in json.loads(windows_path.read_text())]
    model = AutoModel.from_pretrained(
        directory, dtype=torch.float32, add_pooling_layer=False
    ).eval()
    seconds = []
    with torch.inference_mode():
        for layers in (model.encoder.layer, model.encoder.layer[:layer_count]):
            model.encoder.layer = layers
            model(windows[0])
            started = time.process_time()
            states = [model(window).last_hidden_state[0, 1:-1].numpy() for window in windows]
            seconds.append(time.process_time() - started)
    np.savez(output_path, seconds=seconds, states=np.concatenate(states))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *map(Path, sys.argv[3:]))

"""Usage: python -m trainers.encoder_quality. It needs each checkpoint, and overwrites the file."""

import numpy as np

from scoring.embeddings.transformer.checkpoints import CHECKPOINTS
from scoring.embeddings.transformer.essay_encoder import require_essay_encoder
from scoring.features.encoder_quality.directions import DIRECTIONS_PATH, get_directions_key
from trainers.encoder_quality.fitting import compute_directions


def main() -> None:
    np.savez(
        DIRECTIONS_PATH,
        allow_pickle=False,
        **{
            get_directions_key(checkpoint.name): compute_directions(
                require_essay_encoder(checkpoint.name)
            )
            for checkpoint in CHECKPOINTS
        },
    )


if __name__ == "__main__":
    main()

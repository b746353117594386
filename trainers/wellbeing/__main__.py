"""Usage: python -m trainers.wellbeing. It needs both encoders, and overwrites the weights."""

import argparse

from trainers.wellbeing.training import train_classifier
from trainers.wellbeing.vectors import open_encoders


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trainers.wellbeing")
    add = parser.add_argument
    add("--cross-validate", action="store_true", help="compare the encoders while training")
    add("--cache", default=":memory:", metavar="FILE", help="store the passages' vectors here")
    options = parser.parse_args()
    train_classifier(open_encoders(options.cache), options.cross_validate)


if __name__ == "__main__":
    main()

"""The entry point of `python -m config`."""

from config.cli import main

main()

"""Command-line entry point: `python -m benchmarks NAME [--data DIR] [OPTIONS]`."""

import argparse
import ast
import importlib
import os
import sys
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent


def discover_benchmarks() -> dict[str, str]:
    """Map each module that defines `run` to its docstring's first line, without importing it."""
    descriptions = {}
    for path in sorted([*PACKAGE_DIRECTORY.glob("*.py"), *PACKAGE_DIRECTORY.glob("*/__init__.py")]):
        source = path.read_text("utf-8")
        if "\ndef run(" in source:
            name = path.parent.name if path.stem == "__init__" else path.stem
            descriptions[name] = (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
    return descriptions


def main() -> None:
    descriptions = discover_benchmarks()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"{name:14}{summary}" for name, summary in descriptions.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=len(sys.argv) < 3,
        allow_abbrev=False,
    )
    parser.add_argument("name", choices=descriptions, metavar="NAME", help="one of those below")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), metavar="DIR")
    options, benchmark_arguments = parser.parse_known_args()
    # Speeds are compared on one thread. BLAS reads these when NumPy is first imported.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    try:
        importlib.import_module(f"benchmarks.{options.name}").run(options.data, benchmark_arguments)
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing. docs/benchmarks.md says where to get the data.")


if __name__ == "__main__":
    main()

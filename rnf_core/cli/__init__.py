"""The `rnf` command. The work is imported late, so that --help is instant."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from rnf_core.base.errors import InputError
from rnf_core.base.plugins import load_plugins
from rnf_core.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # Windows gives a pipe a code page with no γ. A console that lacks it must not stop the work.
        encoding = None if stream.isatty() or "PYTHONIOENCODING" in os.environ else "utf-8"
        getattr(stream, "reconfigure", dict)(encoding=encoding, errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] not in ("-h", "--help", "--version"):  # finding the plugins takes time
        load_plugins()
    arguments = build_parser().parse_args(words)
    module, _, function = arguments.run.partition(":")
    try:
        return getattr(import_module(f"rnf_core.{module}"), function)(arguments) or 0
    except InputError as error:
        print(f"rnf: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("rnf: There is not enough memory. Use fewer rows or columns.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

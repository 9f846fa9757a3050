"""`python -m rnf_core` is the `rnf` command."""

from rnf_core.cli import main

raise SystemExit(main())

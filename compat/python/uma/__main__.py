"""`python -m uma` is the `uma` command."""

from uma._command import main

main()

"""`python -m orchestration` is the `roadproof` command."""

from orchestration.cli import main

main(prog_name="roadproof")

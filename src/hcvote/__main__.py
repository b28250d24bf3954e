"""`python -m hcvote` is the `hcvote` command."""

from ._cli import run

run()

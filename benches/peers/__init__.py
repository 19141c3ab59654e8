"""Races joinlab against other engines on the same tables and cores; see docs/peers.md."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

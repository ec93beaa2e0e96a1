"""Data that ships with the program: presets, lessons, icons and recorded reports."""

from pathlib import Path

FOLDER = Path(__file__).parent

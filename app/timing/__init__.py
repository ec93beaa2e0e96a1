"""Verified timing, and what is made from it."""

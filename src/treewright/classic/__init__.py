"""Replacements for Quinlan's programs: their flags, reports and files."""

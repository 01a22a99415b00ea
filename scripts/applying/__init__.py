"""The checks of scripts/check_apply.py."""

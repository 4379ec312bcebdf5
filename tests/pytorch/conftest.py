"""Importing PyTorch takes each process seconds, so a job runs a whole module of checks."""

import pytest

pytest.register_assert_rewrite("collective_checks", "message_checks", "memory_checks", "support")

"""Running a script in an interpreter that has not preloaded libuma."""

import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def start_script(uma_fabric, tmp_path):
    started = []

    def start(text, **variables):
        started.append(
            subprocess.Popen(
                [sys.executable, "-u", "-c", textwrap.dedent(text)],
                env=uma_fabric.environment | variables,
                cwd=tmp_path,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def run_script(start_script):
    def run(text, status=0, **variables):
        process = start_script(text, **variables)
        output, said = process.communicate(timeout=120)
        assert process.returncode == status, said
        return output + said

    return run

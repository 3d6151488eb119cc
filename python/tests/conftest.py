import os

import pytest

import eigmg

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytest.register_assert_rewrite("checker")


def pytest_addoption(parser):
    parser.addoption("--backend", choices=["cpu", "cuda"], default="cpu", help="the backend under test")


def pytest_sessionstart(session):
    if session.config.getoption("backend") == "cuda":
        try:
            eigmg.eigvalsh([[1.0]], backend="cuda")
        except eigmg.Error as error:
            if error.code != "no_device":
                raise
            print(f"SKIPPED: {error}")
            pytest.exit("no GPU", returncode=77)


def pytest_terminal_summary(terminalreporter):
    for reason in sorted({report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}):
        terminalreporter.write_line(f"SKIPPED: {reason.removeprefix('Skipped: ')}")


@pytest.fixture(autouse=True)
def backend(request, monkeypatch):
    """Also makes a small matrix span several blocks, slabs and tiles."""
    name = request.config.getoption("backend")
    monkeypatch.setenv("EIGMG_BACKEND", name)
    monkeypatch.setenv("EIGMG_BLOCK_WIDTH", "8")
    monkeypatch.setenv("EIGMG_SLAB_WIDTH", "7")
    monkeypatch.setattr(eigmg._arrays, "TILE", 16)
    return name

import pytest

from app.files.tables import TableOptions, read_table, text


@pytest.fixture
def table_of(tmp_path):
    """Reads text or bytes as the file t.csv."""

    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, TableOptions(**options))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Sends all but the ends of even a short file through the reader of long files."""
    sizes = {"SMALL_BYTES": 0, "HEAD_LINES": 30, "TAIL_LINES": 8, "BLOCK_BYTES": 700}
    for name, size in sizes.items():
        monkeypatch.setattr(text, name, size)

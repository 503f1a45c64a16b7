"""The versions that a run records."""

from seplimit.pipeline.provenance import get_versions


def test_versions_are_first_on_path(tmp_path, monkeypatch):
    """As under --sdm conda, where the host's libraries follow the job's on the path."""
    for name in ("numpy", "tensorflow_cpu"):
        (tmp_path / f"{name}-0.1.dist-info").mkdir()
        (tmp_path / f"{name}-0.1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    versions = get_versions()
    assert versions["numpy"] == versions["tensorflow"] == "0.1"

"""The file of a saved model: an ONNX graph, its metadata, and a checksum of both."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seplimit.errors import InputError
from seplimit.version import __version__

FORMAT_VERSION = 1  # raised when an older `load_model` would misread the inputs or the metadata
PRODUCER_NAME = "seplimit"
CHECKSUM_PLACEHOLDER = "0" * 64  # stands for the SHA-256 while that is computed
# A serialized model starts with its IR version in two bytes, and then with its producer.
PRODUCER_OFFSET = 2
PRODUCER_FIELD = b"\x12\x08" + PRODUCER_NAME.encode()


def is_model_file(path: Path) -> bool:
    """Check whether a file starts like a model that seplimit saved.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        False for any other file, also for another program's ONNX model.
    """
    with path.open("rb") as stream:
        return (
            stream.read(PRODUCER_OFFSET + len(PRODUCER_FIELD))[PRODUCER_OFFSET:] == PRODUCER_FIELD
        )


def serialize_model(model: Any, metadata: Mapping[str, Any]) -> bytes:
    """Add the metadata to a model, and serialize it.

    Parameters
    ----------
    model : onnx.ModelProto
        A model without metadata, which is modified.
    metadata
        Values that are stored as JSON, each under its key.

    Returns
    -------
    bytes
        The content of the file.
    """
    model.producer_name = PRODUCER_NAME
    model.producer_version = __version__
    entries = {"format_version": FORMAT_VERSION, **metadata, "sha256": CHECKSUM_PLACEHOLDER}
    for key, value in entries.items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    checksum = hashlib.sha256(model.SerializeToString()).hexdigest()
    model.metadata_props[-1].value = json.dumps(checksum)
    return model.SerializeToString()


def read_model_file(path: Path) -> tuple[bytes, dict[str, Any]]:
    """Read and validate a saved model. No other file is opened, and no code in it is run.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    content : bytes
        The serialized model.
    metadata : dict
        Its parsed metadata.

    Raises
    ------
    InputError
        If the file is absent, foreign, newer or damaged.
    """
    from google.protobuf.message import DecodeError
    from onnx import ModelProto  # slow to import

    try:
        if not is_model_file(path):
            raise InputError(f"{path} is not a model that seplimit saved; `save_model` writes one")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    damage_error = InputError(f"the model {path} is damaged or was edited; copy or save it again")
    try:
        model = ModelProto.FromString(content)
        entries = {entry.key: entry.value for entry in model.metadata_props}
        version = int(entries["format_version"])
    except DecodeError, KeyError, ValueError:
        raise damage_error from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"the model {path} has the newer format version {version}, but seplimit {__version__} "
            f"reads up to version {FORMAT_VERSION}; upgrade seplimit"
        )
    if _has_external_data(model):
        raise InputError(f"the model {path} refers to external data, which seplimit never writes")
    checksum = json.dumps(_compute_checksum(content, entries.get("sha256")))
    if entries.get("sha256") != checksum:
        raise damage_error
    try:
        return content, {key: json.loads(value) for key, value in entries.items()}
    except ValueError:
        raise damage_error from None


def _compute_checksum(content: bytes, stored_entry: object) -> str:
    placeholder = json.dumps(CHECKSUM_PLACEHOLDER).encode()
    return hashlib.sha256(content.replace(str(stored_entry).encode(), placeholder)).hexdigest()


def _has_external_data(message: Any) -> bool:
    """Search all tensors, also those of attributes, subgraphs and functions."""
    for field, value in message.ListFields():
        if field.name == "external_data" or (field.name == "data_location" and value):
            return True
        if field.message_type and any(
            map(_has_external_data, value if field.is_repeated else [value])
        ):
            return True
    return False

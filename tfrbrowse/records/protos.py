"""Example and SequenceExample, without TensorFlow."""

from typing import Any

from tfrbrowse.records.proto_files import ProtoFile

EXAMPLE_FILE = ProtoFile(
    "example.proto",
    "tensorflow",
    {
        "Feature": "1:bytes_list:|BytesList 2:float_list:|FloatList 3:int64_list:|Int64List",
        "BytesList": "1:value:*bytes",
        "FloatList": "1:value:*float",
        "Int64List": "1:value:*int64",
        "FeatureList": "1:feature:*Feature",
        "Features": "1:feature:{}Feature",
        "FeatureLists": "1:feature_list:{}FeatureList",
        "Example": "1:features:Features",
        "SequenceExample": "1:context:Features 2:feature_lists:FeatureLists",
    },
    syntax="proto3",
)

Example: Any
SequenceExample: Any
DecodeError: Any


def __getattr__(name: str) -> Any:
    # Declared on first use: counting and converting seldom need protobuf, which is slow to import.
    if name == "DecodeError":
        from google.protobuf.message import DecodeError

        return DecodeError
    if name not in ("Example", "SequenceExample"):
        raise AttributeError(name)
    return globals().setdefault(name, EXAMPLE_FILE.message(name))
